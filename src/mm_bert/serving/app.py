"""The server's routes."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from ..errors import InputError
from ..files.json_files import to_json
from ..inference.prediction import Prediction
from ..inference.predictor import Predictor
from .arguments import ServingArguments
from .gate import Gate, error_response, is_upload
from .lanes import until_hang_up
from .openapi import PREDICT, add_schemas
from .page import add_page
from .service import Job, Service
from .uploads import received


def create_app(predictor: Predictor, arguments: ServingArguments | None = None) -> FastAPI:
    """An ASGI application, for `serve` or for a server of your own."""
    arguments = arguments or ServingArguments()
    service = Service(predictor, arguments)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        service.close()

    app = FastAPIOffline(
        title="mm_bert",
        version=version("mm_bert"),
        summary=f"Predicts {predictor.model.config.target}.",
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
        lifespan=lifespan,
        exception_handlers=dict.fromkeys((HTTPException, InputError, ClientDisconnect), _answer_error),
    )
    app.add_middleware(Gate, arguments)

    @app.post("/predict", openapi_extra=PREDICT)
    async def predict(request: Request) -> Response:
        """Scores sentences, clips with features, or an uploaded recording. The results are the pipeline's."""
        found = await (_score_upload(service, request) if is_upload(request.headers) else service.score_json(request))
        text = await asyncio.to_thread(_as_json_list, found) if isinstance(found, list) else to_json(found.to_dict())
        return Response(text, media_type="application/json")

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Answers once the model is loaded, however busy it is."""
        return {"status": "ok"}

    add_page(app, service)
    add_schemas(app, needs_token=arguments.required_token is not None)
    return app


async def _score_upload(service: Service, request: Request) -> Prediction:
    async with received(request) as upload, until_hang_up(request):
        return await service.score_upload(Job(service.predictor, upload, explains=False))


def _as_json_list(results: list[Prediction]) -> str:
    """One result at a time, so that other threads can run in between."""
    return f"[{', '.join(to_json(each.to_dict()) for each in results)}]"


async def _answer_error(request: Request, error: Exception) -> Response:
    return error_response(error if isinstance(error, HTTPException) else HTTPException(422, str(error)))
