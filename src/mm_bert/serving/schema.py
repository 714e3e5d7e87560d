"""What a JSON request may hold. Nothing in it can name a file or a URL."""

from collections.abc import Collection, Mapping
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Discriminator, Field, Tag, ValidationError, model_validator
from pydantic_core import from_json
from starlette.exceptions import HTTPException

from ..inference.inputs import as_input

LONGEST_TEXT = 100_000  # characters

Text = Annotated[str, Field(max_length=LONGEST_TEXT)]
Rows = Annotated[list[Any], Field(description="rows of numbers, all of one width")]


class Input(BaseModel):
    """A clip with its features, or a waveform. Other keys are the model's feature columns, if it has any."""

    model_config = ConfigDict(extra="allow")

    id: str | int | None = None
    text: Text | None = None
    words: list[Text] | None = None
    word_times: Rows | None = None
    audio: Rows | None = None
    audio_times: Rows | None = None
    vision: Rows | None = None
    vision_times: Rows | None = None
    raw: list[float] | None = Field(None, description="mono samples, from -1 to 1")
    sampling_rate: int | None = None
    start: float | None = None
    end: float | None = None

    @model_validator(mode="before")
    @classmethod
    def from_given(cls, given: Any) -> Any:
        if isinstance(given, Mapping) and given.keys() & {"path", "url", "bytes"}:
            raise ValueError("a request cannot name a file or a URL; upload it as the multipart field 'file'")
        return {"text": given} if isinstance(given, str) else given

    def known_values(self, headers: Collection[str]) -> dict[str, Any]:
        """Any other key is dropped, and so is any object, which the predictor would search for a path."""
        values = {key: value for key, value in self if key in Input.model_fields and value is not None}
        return values | {key: value for key, value in self if key in headers and not isinstance(value, dict)}


class Parameters(BaseModel):
    model_config = ConfigDict(extra="forbid")

    without: list[Literal["audio", "vision"]] = []
    allow_unlike_features: bool = False
    truncation: bool | None = None
    max_length: int | None = None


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
        try:
            content = from_json(body)
        except ValueError as error:
            raise HTTPException(400, f"The body is not valid JSON: {error}.") from None
        inputs = content.get("inputs") if isinstance(content, dict) else None
        if isinstance(inputs, list) and len(inputs) > most_inputs:  # before each is checked, which takes long
            raise HTTPException(413, f"The request has {len(inputs)} inputs, past the limit of {most_inputs}.")
        try:
            return cls.model_validate(content)
        except ValidationError as error:
            raise refusal(error) from None

    def as_inputs(self, feature_columns: Mapping[str, list[str]]) -> list[Mapping[str, Any]]:
        """As the predictor takes them."""
        headers = {header for names in feature_columns.values() for header in names}
        inputs = self.inputs if isinstance(self.inputs, list) else [self.inputs]
        return [as_input(each.known_values(headers), feature_columns) for each in inputs]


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
    return HTTPException(status, f"{place}: {first['msg'].removeprefix('Value error, ')}.")
