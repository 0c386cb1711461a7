"""The addresses from which the Paint page fetches its pictures."""

from __future__ import annotations

from fastapi.responses import Response
from nicegui import app

from armwright.app.paint.easel import Easel


def add_paint_routes(easel: Easel) -> None:
    @app.get("/canvas.png")
    def canvas() -> Response:
        return Response(easel.png(), media_type="image/png", headers={"Cache-Control": "no-store"})
