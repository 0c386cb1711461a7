"""The app's web server, which listens on the loopback address alone."""

from __future__ import annotations

import asyncio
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
# NiceGUI drops a socket that is silent for 0.4 of this, and its page then reloads while in use.
# Safety does not depend on it: connection.js and the held controls have their own heartbeats.
_SOCKET_TIMEOUT = 150.0  # seconds
_RECONNECT_TIMEOUT = 3.0  # seconds, for which a page whose socket has closed may come back.


def serve(folder: Path, port: int | None, announce: Callable[[str], None]) -> None:
    """Serve the app, and block until Ctrl-C.

    Args:
        folder: The working folder. The app reads no file outside it.
        port: The port to listen on. None takes the default, or any other if that is in use.
        announce: Is called with the app's address, token included, once the app is up.
    """
    listener = _listen(port)
    token = secrets.token_urlsafe(24)
    port = listener.getsockname()[1]
    confine_reading(folder)
    _build_app(Workspace(folder))
    app.on_startup(lambda: announce(f"http://127.0.0.1:{port}/?token={token}"))
    web_app = FastAPI(docs_url=None, redoc_url=None, openapi_url=None)
    ui.run_with(
        web_app,
        title="Armwright",
        favicon="🦾",
        tailwind=False,
        reconnect_timeout=_SOCKET_TIMEOUT,
        message_history_length=0,
        show_welcome_message=False,
        gzip_middleware_factory=None,
    )
    config = uvicorn.Config(
        AccessControl(web_app, port, token), log_level="warning", timeout_graceful_shutdown=2
    )
    logging.getLogger("uvicorn.error").addFilter(_is_worth_printing)
    _Server(config).run([listener])


def _build_app(workspace: Workspace) -> None:
    """Create the objects that all tabs share, and register the pages and the other routes."""
    paint_session = PaintSession(workspace)
    saver = DraftSaver(workspace)
    study_runs = StudyRuns(workspace)
    drive_session = DriveSession()
    gate_runs = GateRuns(workspace)
    checker = FileChecker(workspace)
    settings = DriveSettings(workspace)
    pages: dict[str, Callable[[], object]] = {
        "Arm": lambda: ArmPage(workspace, drive_session),
        "Paint": lambda: PaintPage(workspace, drive_session, paint_session),
        "Verify": lambda: VerifyPage(workspace, drive_session, study_runs),
        "Drive": lambda: DrivePage(workspace, drive_session, settings, gate_runs, checker),
    }
    paths = {name: "/" if name == "Arm" else f"/{name.lower()}" for name in pages}

    def add_page(name: str) -> None:
        @ui.page(paths[name], title=f"{name} · Armwright", reconnect_timeout=_RECONNECT_TIMEOUT)
        def page() -> None:
            with page_frame(name, paths, workspace, drive_session, saver):
                pages[name]()

    for name in pages:
        add_page(name)

    add_saving_routes(workspace, saver)
    add_upload_route(workspace)
    add_paint_routes(paint_session)
    add_report_route(workspace)

    @app.post("/estop")
    async def estop(press: str) -> Response:
        """Latch the E-stop. A page sends each press here too, in case its socket is down."""
        drive_session.estop(press)
        return Response(status_code=204)

    for service in (drive_session, paint_session, study_runs, gate_runs, checker):
        app.on_shutdown(service.stop)


class _Server(uvicorn.Server):
    """Uvicorn's server, changed so that it always shuts down in order."""

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Ignore a second Ctrl-C, on which Uvicorn would cancel the app with a traceback."""
        super().handle_exit(sig, frame)
        self.force_exit = False


def _is_worth_printing(record: logging.LogRecord) -> bool:
    """Filter out the error of a slow request, such as an upload, that Ctrl-C cancelled."""
    error = record.exc_info[1] if record.exc_info else None
    return not isinstance(error, asyncio.CancelledError)


def _listen(port: int | None) -> socket.socket:
    """Open the server's socket on the loopback address."""
    try:
        return socket.create_server(("127.0.0.1", _DEFAULT_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listen(0)
        raise InputError(
            f"{port} can't be used ({error.strerror})", "Give another.", key="--port"
        ) from None
