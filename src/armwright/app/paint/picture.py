"""A canvas, to zoom, copy and download."""

from __future__ import annotations

from pathlib import PurePosixPath

from nicegui import ui


class Picture(ui.element, component="picture.js"):
    """The picture of a canvas. The 3D view takes the texture of its own canvas from it."""

    def __init__(self) -> None:
        super().__init__()
        self.classes("picture")

    def show(self, address: str, pixels: tuple[int, int], file_name: str) -> None:
        """Show the PNG file at an address, or a clean canvas if the address is empty."""
        source = {"address": address, "pixels": list(pixels), "fileName": file_name}
        if self.props.get("source") != source:
            self.props["source"] = source
            self.update()


def download_stem(program: str, number: int | None = None) -> str:
    """Return a download's stem: `2-move` for 2-move.mc, or `2-move-run-7` for its run 7."""
    stem = PurePosixPath(program).stem
    return stem if number is None else f"{stem}-run-{number}"
