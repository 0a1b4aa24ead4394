"""Each address, and the session's method that answers it."""

import json
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from pydantic import ValidationError, validate_call
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from cutline.api.reviewing.previews import LONGER_SIDES
from cutline.api.reviewing.session import Conflict, Session, UnknownPhoto
from cutline.support.errors import CutlineError, InputError

PAGE = Path(__file__).with_name("page")
PAGE_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
PAGE_TYPES |= {".svg": "image/svg+xml"}
EXPORT_TYPES = {"csv": "text/csv", "json": "application/json", "html": "text/html"}
STATUSES = {Conflict: 409, UnknownPhoto: 404, InputError: 422}
Endpoint = Callable[[Request], Awaitable[Response]]


def application(session: Session) -> Starlette:
    questions: dict[str, Callable[..., Any]] = {
        "overview": session.overview,
        "changes": session.changes,
        "stories": session.stories,
        "try-again": session.background.try_again,
        "photo": session.photo,
        "edit": session.edit,
        "approve": session.approve,
        "withdraw": session.withdraw,
        "write": session.write,
        "undo-write": session.undo_write,
    }

    def preview(size: str) -> Callable[[Request], Response]:
        return lambda request: Response(
            session.preview(request.path_params["key"], size), media_type="image/jpeg"
        )

    def export(kind: str) -> Callable[[Request], Response]:
        saved = {"Content-Disposition": f'attachment; filename="captions.{kind}"'}
        return lambda _: Response(session.export(kind), 200, saved, EXPORT_TYPES[kind])

    files = [file for file in PAGE.iterdir() if file.suffix in PAGE_TYPES]
    routes = [
        Route("/", _file(PAGE / "index.html")),
        *(Route(f"/{file.name}", _file(file)) for file in files),
        *(Route(f"/api/{name}", _called(one), methods=["POST"]) for name, one in questions.items()),
        *(Route(f"/photos/{{key}}/{size}", preview(size)) for size in LONGER_SIDES),
        *(Route(f"/export/{kind}", export(kind)) for kind in EXPORT_TYPES),
    ]
    return Starlette(routes=routes, exception_handlers={CutlineError: _failed, OSError: _failed})


def _file(file: Path) -> Endpoint:
    content = file.read_bytes()

    async def endpoint(_: Request) -> Response:
        return Response(content, media_type=PAGE_TYPES[file.suffix])

    return endpoint


def _called(method: Callable[..., Any]) -> Endpoint:
    """The request's JSON holds the method's arguments."""
    checked = validate_call(method)

    async def endpoint(request: Request) -> Response:
        try:
            arguments = dict(await request.json())
        except (ValueError, TypeError, RecursionError):
            raise InputError("The request is not a JSON object.") from None
        try:
            return _json(await run_in_threadpool(lambda: checked(**arguments)))
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(f"{first['loc'][0]}: {first['msg']}.") from None

    return endpoint


async def _failed(_: Request, error: Exception) -> Response:
    status = next((code for kind, code in STATUSES.items() if isinstance(error, kind)), 500)
    return _json({"message": str(error)}, status)


def _json(value: object, status: int = 200) -> Response:
    """In ASCII, which holds even a file name that is not valid text."""
    return Response(json.dumps(value), status, media_type="application/json")
