"""The page at `/`, and the route that it calls."""

import asyncio
import io
from collections.abc import AsyncIterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from fastapi import Depends, FastAPI, Request, Response
from fastapi.responses import HTMLResponse, StreamingResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from ..errors import InputError
from ..explanation.contributions import contributions_to
from ..explanation.page import templates
from ..files.json_files import to_json
from ..files.results import write_csv
from ..inference.jobs.result_rows import Unit, rows_of
from ..inference.prediction import Prediction
from ..media.settings import extracted_modalities
from ..processing.features import SENSES
from .service import Job, Service
from .uploads import Upload, received

FOLDER = Path(__file__).parent
TEMPLATES = templates(FOLDER / "templates")
REPORT_EVERY = 0.25  # seconds
POLICY = (
    "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'self' 'unsafe-inline'; media-src blob:; "
    "img-src data:; frame-ancestors 'none'; base-uri 'none'; form-action 'none'"
)


def add_page(app: FastAPI, service: Service) -> None:
    predictor = service.predictor
    page = TEMPLATES.get_template("index.html").render(
        model=predictor.model.config,
        processor=predictor.processor,
        senses=SENSES,
        takes_recordings=set(predictor.processor.feature_dims)
        <= set(extracted_modalities(predictor.processor.extractors)),
        arguments=service.arguments,
    )
    app.mount("/static", StaticFiles(directory=FOLDER / "static"))

    @app.get("/", include_in_schema=False)
    async def index() -> Response:
        return HTMLResponse(page, headers={"Content-Security-Policy": POLICY})

    @app.post("/show/sentence", include_in_schema=False)
    async def show_sentence(request: Request) -> dict[str, Any]:
        if isinstance(found := await service.score_json(request), list):
            raise HTTPException(422, "The page shows one input at a time.")
        return _shown(found, [])

    @app.post("/show/recording", include_in_schema=False)
    async def show_recording(upload: Annotated[Upload, Depends(_upload)]) -> Response:
        lines = _reports(service, Job(predictor, upload, explains=True))
        return StreamingResponse((f"{to_json(each)}\n" async for each in lines), media_type="application/x-ndjson")


async def _upload(request: Request) -> AsyncIterator[Upload]:
    """As a dependency, it lasts until the whole answer is sent."""
    async with received(request) as upload:
        yield upload


async def _reports(service: Service, job: Job) -> AsyncIterator[dict[str, Any]]:
    """The progress, and then the result or an error."""
    work = asyncio.create_task(service.score_upload(job))
    try:
        while not work.done():
            await asyncio.wait([work], timeout=REPORT_EVERY)
            yield job.progress
        yield await asyncio.to_thread(_shown, replace(work.result(), id=job.upload.name), job.scores_without)
    except (InputError, HTTPException) as error:
        yield {"error": error.detail if isinstance(error, HTTPException) else str(error)}
    finally:
        work.cancel()  # the answer is cancelled when its caller hangs up


def _shown(whole: Prediction, scores_without: Sequence[dict[str, np.ndarray]]) -> dict[str, Any]:
    contributions = [contributions_to(*pair) for pair in zip(whole.utterances, scores_without, strict=False)]
    html = TEMPLATES.get_template("result.html").render(whole=whole, contributions=contributions, senses=SENSES)
    tables = {"csv": _csv(whole, "utterance" if whole.utterances else "file")}
    return {"html": html, "tables": tables | ({"speakers-csv": _csv(whole, "speaker")} if whole.speakers else {})}


def _csv(whole: Prediction, unit: Unit) -> str:
    table = io.StringIO()
    write_csv(table, lambda: rows_of(whole, {}, unit))
    return table.getvalue()
