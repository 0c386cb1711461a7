"""The server, on the loopback address alone."""

from __future__ import annotations

import asyncio
import functools
import logging
import secrets
import socket
from collections.abc import Callable
from pathlib import Path
from types import FrameType

import uvicorn
from fastapi import FastAPI
from fastapi.responses import Response
from nicegui import app, ui

from armwright.app.access_control import AccessControl
from armwright.app.arm.page import ArmPage
from armwright.app.arm.routes import add_upload_route
from armwright.app.autosave import DraftSaver, add_saving_routes
from armwright.app.components.page_frame import page_frame
from armwright.app.drive.drive_session import DriveSession
from armwright.app.drive.file_check import FileChecker
from armwright.app.drive.gate_runs import GateRuns
from armwright.app.drive.page import DrivePage
from armwright.app.drive.settings import DriveSettings
from armwright.app.paint.page import PaintPage
from armwright.app.paint.paint_session import PaintSession
from armwright.app.paint.routes import add_paint_routes
from armwright.app.verify.page import VerifyPage
from armwright.app.verify.routes import add_report_route
from armwright.app.verify.study_runs import StudyRuns
from armwright.app.workspace import Workspace
from armwright.errors import InputError
from armwright.files.reading import confine_reading

_DEFAULT_PORT = 8642
# NiceGUI drops a socket that is silent for 0.4 of this, and its page then reloads under the user's
# hands. No safety rests on it: connection.js and the held controls have their own heartbeats.
_SOCKET_TIMEOUT = 150.0  # seconds
_RECONNECT_TIMEOUT = 3.0  # seconds, for which a page whose socket has closed may come back.


def serve(folder: Path, port: int | None, announce: Callable[[str], None]) -> None:
    """Until Ctrl-C. `announce` gets the address, with its token."""
    listener, token = _listener(port), secrets.token_urlsafe(24)
    port = listener.getsockname()[1]
    confine_reading(folder)
    workspace = Workspace(folder)
    paint_session = PaintSession(workspace)
    saver = DraftSaver(workspace)
    study = StudyRuns(workspace)
    drive_session = DriveSession()
    gates = GateRuns(workspace)
    checker = FileChecker(workspace)
    pages: dict[str, Callable[[], object]] = {
        "Arm": functools.partial(ArmPage, workspace, drive_session),
        "Paint": functools.partial(PaintPage, workspace, drive_session, paint_session),
        "Verify": functools.partial(VerifyPage, workspace, drive_session, study),
        "Drive": functools.partial(
            DrivePage, workspace, drive_session, DriveSettings(workspace), gates, checker
        ),
    }
    paths = {name: "/" if name == "Arm" else f"/{name.lower()}" for name in pages}

    def add(name: str) -> None:
        @ui.page(paths[name], title=f"{name} · Armwright", reconnect_timeout=_RECONNECT_TIMEOUT)
        def page() -> None:
            with page_frame(name, paths, workspace, drive_session, saver):
                pages[name]()

    for name in pages:
        add(name)

    add_saving_routes(workspace, saver)
    add_upload_route(workspace)
    add_paint_routes(paint_session)
    add_report_route(workspace)

    @app.post("/estop")
    async def estop(press: str) -> Response:
        """A page's E-stop comes here too, so that it does not depend on the page's socket."""
        drive_session.estop(press)
        return Response(status_code=204)

    for part in (drive_session, paint_session, study, gates, checker):
        app.on_shutdown(part.stop)
    app.on_startup(lambda: announce(f"http://127.0.0.1:{port}/?token={token}"))
    outer = FastAPI(docs_url=None, redoc_url=None, openapi_url=None)
    ui.run_with(
        outer,
        title="Armwright",
        favicon="🦾",
        tailwind=False,
        reconnect_timeout=_SOCKET_TIMEOUT,
        message_history_length=0,
        show_welcome_message=False,
        gzip_middleware_factory=None,
    )
    config = uvicorn.Config(
        AccessControl(outer, port, token), log_level="warning", timeout_graceful_shutdown=2
    )
    logging.getLogger("uvicorn.error").addFilter(_is_worth_printing)
    _Server(config).run([listener])


class _Server(uvicorn.Server):
    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """A second Ctrl-C changes nothing. Uvicorn would cancel the app, with a traceback."""
        super().handle_exit(sig, frame)
        self.force_exit = False


def _is_worth_printing(record: logging.LogRecord) -> bool:
    """Ctrl-C cancels a request that takes too long, such as an upload. That is no fault."""
    error = record.exc_info[1] if record.exc_info else None
    return not isinstance(error, asyncio.CancelledError)


def _listener(port: int | None) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", _DEFAULT_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listener(0)
        raise InputError(
            f"{port} can't be used ({error.strerror})", "Give another.", key="--port"
        ) from None
