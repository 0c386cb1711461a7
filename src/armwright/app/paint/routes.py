"""The addresses from which the Paint page fetches its pictures."""

from __future__ import annotations

from fastapi.responses import PlainTextResponse, Response
from nicegui import app

from armwright.app.paint.paint_session import PaintSession
from armwright.errors import InputError


def add_paint_routes(paint_session: PaintSession) -> None:
    """Serve the canvas of each live run, and of each run in the history."""

    @app.get("/canvas.png")
    def canvas(program: str | None = None) -> Response:
        """Return a program's canvas as it is now.

        The default is the program that was started last.
        """
        return _picture(paint_session.png(program))

    @app.get("/runs/{number}.png")
    def kept_canvas(number: int) -> Response:
        try:
            return _picture(paint_session.history.picture(number))
        except InputError:
            return PlainTextResponse(f"There is no picture of run {number}.", 404)


def _picture(png: bytes) -> Response:
    return Response(png, media_type="image/png", headers={"Cache-Control": "no-store"})
