"""Keeps an uploaded recording on disk for as long as its request lasts."""

import re
import shutil
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pydantic import ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import Request

from ..inference.inputs import as_input
from .schema import Parameters, UploadFields, refusal


@dataclass
class Upload:
    file: Path
    name: str  # the caller's, which is only ever shown
    fields: UploadFields

    @property
    def options(self) -> dict[str, Any]:
        return self.fields.model_dump(include=set(Parameters.model_fields), exclude={"speakers"})

    def as_input(self) -> Mapping[str, Any]:
        given = as_input({"path": self.file, **self.fields.model_dump(exclude=set(Parameters.model_fields))}, {})
        return {**given, "speakers": self.fields.speakers}

    def named_in(self, message: str) -> str:
        """The message with the caller's name for the file in place of ours."""
        return message.replace(str(self.file), self.file.name).replace(self.file.name, self.name)


@asynccontextmanager
async def received(request: Request) -> AsyncIterator[Upload]:
    with TemporaryDirectory(prefix="mm-bert-upload-") as folder:
        async with request.form(max_files=1, max_fields=16) as form:
            if not isinstance(sent := form.get("file"), UploadFile):
                raise HTTPException(422, "The form has no file in the field 'file'.")
            given: dict[str, Any] = {key: value for key, value in form.items() if key != "file" and value}
            given["without"] = [name for names in form.getlist("without") for name in str(names).split(",") if name]
            try:
                fields = UploadFields.model_validate(given)
            except ValidationError as error:
                raise refusal(error) from None
            name = sent.filename or "The upload"
            ending = re.search(r"\.[A-Za-z0-9]{1,8}\Z", name)  # a format with no header is known only by this
            # The folder's random name cannot occur in a message by chance, so `named_in` can replace it.
            file = Path(folder, Path(folder).name + (ending[0] if ending else ""))
            with file.open("wb") as kept:
                await run_in_threadpool(shutil.copyfileobj, sent.file, kept)
        yield Upload(file, name, fields)
