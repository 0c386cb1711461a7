"""The address of the reports in the working folder."""

from __future__ import annotations

from fastapi.responses import Response
from nicegui import app

from armwright.app.components.connection import with_space_key
from armwright.app.components.verdict import with_outdated_style
from armwright.app.workspace import Workspace
from armwright.errors import InputError

_HEADERS = {"Cache-Control": "no-store", "Content-Security-Policy": "sandbox allow-scripts"}


def add_report_route(workspace: Workspace) -> None:
    @app.get("/report/{name:path}")
    def report(name: str, framed: str = "") -> Response:
        """Serve a report in a sandbox, so that it has none of the app's rights."""
        try:
            content = workspace.read_report(name)
        except InputError:
            return Response("There is no such report.", 404, media_type="text/plain")
        if framed:
            content = with_space_key(with_outdated_style(content))
        return Response(content, media_type="text/html", headers=_HEADERS)
