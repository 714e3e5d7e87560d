"""What `/predict` answers, for the OpenAPI page. `Prediction.to_dict` writes it, and a test keeps the two equal."""

from pydantic import BaseModel, ConfigDict, Field


class Scores(BaseModel):
    """Which of these a result has depends on what the model predicts."""

    model_config = ConfigDict(extra="forbid")

    score: float | None = Field(None, description="the number, or the predicted class's probability")
    label: str | None = Field(None, description="the predicted class; for a number, negative, neutral or positive")
    labels: list[str] = Field([], description="of a multi-label model, those that are present")
    probabilities: dict[str, float] = Field({}, description="of each class or label")
    scores: dict[str, float] = Field({}, description="of a model that predicts several numbers")
    reason: str | None = Field(None, description="why there is no score")


class Remarks(BaseModel):
    missing: list[str] = Field([], description="the modalities that it was scored without")
    warnings: list[str] = []


class Moment(Scores):
    start: float = Field(description="seconds")
    end: float
    text: str


class Utterance(Remarks, Moment):
    speaker: str | None = None


class Speaker(Scores):
    """A figure is null where the labels have no known order, or where too few utterances have a score."""

    speaker: str | None = Field(description="null if nothing names them or tells them apart")
    talk_time: float = Field(description="seconds")
    negative_share: float | None = Field(description="of their scored speech, by time, from 0 to 1")
    worst: Moment | None = Field(description="their most negative utterance")
    change: float | None = Field(description="from the first third of their speech to the last; above 0 is better")


class Result(Remarks, Scores):
    """It holds only the keys that apply."""

    id: str | int | None = None
    channel: int | None = None
    speakers: list[Speaker] = Field([], description="of a recording, in the order in which they first speak")
    utterances: list[Utterance] = Field([], description="of a recording, in order of time")
