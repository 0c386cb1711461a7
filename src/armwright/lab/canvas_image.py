"""The canvas's paint levels as a picture."""

from __future__ import annotations

import io

import numpy as np

from armwright.type_aliases import Array

# The paint levels at which the canvas is pure red, and black.
RED = 255
BLACK = 510


def colours(levels: Array) -> Array:
    """Return RGB bytes for paint levels, which go from white, through pure red, to black."""
    red = (BLACK - levels).clip(0, RED)
    green_and_blue = (RED - levels).clip(0, RED)
    return np.stack([red, green_and_blue, green_and_blue], axis=-1).round().astype(np.uint8)


def png_of(levels: Array) -> bytes:
    """Return the picture of these paint levels as a PNG file's content."""
    from PIL import Image

    file = io.BytesIO()
    Image.fromarray(colours(levels)).save(file, "PNG")
    return file.getvalue()
