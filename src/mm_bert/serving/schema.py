"""What a JSON request may hold. Nothing in it can name a file or a URL."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import (
    BaseModel,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    ValidationError,
    WrapValidator,
    field_validator,
    model_validator,
)
from starlette.exceptions import HTTPException

from ..inference.inputs import as_input
from ..inference.speakers import check_speaker_count
from .json_bodies import parse_json

LONGEST_TEXT = 100_000  # characters

# To check an array as a list would make a Python object of each of its numbers.
ARRAY_AS_IT_IS = WrapValidator(lambda value, check: value if isinstance(value, np.ndarray) else check(value))

Text = Annotated[str, Field(max_length=LONGEST_TEXT)]
Rows = Annotated[list[Any], Field(description="rows of numbers, all of one width"), ARRAY_AS_IT_IS]
Samples = Annotated[list[float], Field(fail_fast=True), ARRAY_AS_IT_IS]


class Input(BaseModel):
    """A clip with its features, or a waveform. Other keys are the model's feature columns, if it has any."""

    model_config = ConfigDict(extra="allow")

    id: Text | int | None = None
    text: Text | None = None
    conversation: Text | int | None = Field(None, description="the inputs that share one are its turns")
    turn: float | None = Field(None, description="orders a conversation's inputs; by default, they are in order")
    speaker: Text | int | None = None
    words: Annotated[list[Text], Field(fail_fast=True)] | None = None
    word_times: Rows | None = None
    audio: Rows | None = None
    audio_times: Rows | None = None
    vision: Rows | None = None
    vision_times: Rows | None = None
    raw: Samples | None = Field(None, description="mono samples, from -1 to 1")
    array: Samples | None = Field(None, description="the name that `datasets` has for `raw`")
    sampling_rate: int | None = None
    start: float | None = None
    end: float | None = None
    channel: int | None = Field(None, ge=0)

    @model_validator(mode="before")
    @classmethod
    def from_given(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return {"text": given} if isinstance(given, str) else given
        if given.keys() & {"path", "url", "bytes", "recording"}:
            raise ValueError("a request cannot name a file or a URL; upload it as the multipart field 'file'")
        for key, value in given.items():
            if isinstance(value, Mapping):  # the predictor would search it for a path
                raise ValueError(f"{key[:100]!r} cannot be an object")
        return given

    def given_values(self) -> dict[str, Any]:
        """Other keys stay, so that the predictor uses them as feature columns or names them as unknown."""
        return {key: value for key, value in self if value is not None or key not in Input.model_fields}


class Parameters(BaseModel):
    model_config = ConfigDict(extra="forbid")

    without: list[Literal["audio", "vision"]] = Field(default=[], fail_fast=True)
    allow_unlike_features: bool = False
    truncation: bool | None = None
    max_length: int | None = None
    speakers: int | None = Field(default=None, description="how many people speak in a recording; found by default")

    @field_validator("speakers", mode="wrap")
    @classmethod
    def checked_count(cls, given: Any, as_whole_number: Callable[[Any], int | None]) -> int | None:
        count = given if isinstance(given, bool) else as_whole_number(given)
        check_speaker_count(count)
        return count


def _form_of(inputs: Any) -> str:
    return "list" if isinstance(inputs, list) else "one"


class JsonRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [{"inputs": "the film was good"}]})

    inputs: Annotated[
        Annotated[Input, Tag("one")] | Annotated[list[Input], Tag("list"), Field(fail_fast=True)],
        Discriminator(_form_of),
        Field(description="a sentence, a clip, or a list of them"),
    ]
    parameters: Parameters = Parameters()

    @classmethod
    def from_body(cls, body: bytes, most_inputs: int) -> JsonRequest:
        content = parse_json(body)
        inputs = content.get("inputs") if isinstance(content, dict) else None
        if isinstance(inputs, list) and len(inputs) > most_inputs:  # before each is checked, which takes long
            raise HTTPException(413, f"The request has {len(inputs)} inputs, past the limit of {most_inputs}.")
        try:
            return cls.model_validate(content)
        except ValidationError as error:
            raise refusal(error) from None

    def as_inputs(self, feature_columns: Mapping[str, list[str]]) -> list[Mapping[str, Any]]:
        """As the predictor takes them."""
        inputs = self.inputs if isinstance(self.inputs, list) else [self.inputs]
        return [as_input(each.given_values(), feature_columns) for each in inputs]


class UploadFields(Parameters):
    """The fields that may go with an upload's `file`."""

    text: Text | None = Field(None, description="the transcript; by default, the recording is transcribed")
    start: float | None = None
    end: float | None = None
    channel: int | None = Field(None, ge=0)


def refusal(error: ValidationError) -> HTTPException:
    first = error.errors(include_input=False)[0]
    place = ".".join(str(part) for part in first["loc"] if part not in ("one", "list")) or "The body"
    status = 413 if first["type"] == "string_too_long" else 422
    return HTTPException(status, f"{place}: {first['msg'].removeprefix('Value error, ').removesuffix('.')}.")
