"""Makes the pictures of painting.md. Run it from the repository's root."""

import re
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from armwright import lab
from armwright.examples.catalog import example_files

SOLUTIONS = {path.name: path.read_text("utf-8") for path in example_files("lab-solutions")}
ROWS = [
    ("LARGE", "LARGE", 1, 7, 1),
    ("SMALL", "LARGE", 1, 7, 1),
    ("LARGE", "SMALL", 0.5, 7, 1),
    ("LARGE", "SMALL", 0.25, 7, 1),
    ("LARGE", "SMALL", 0.25, 14, 1),
    ("MEDIUM", "MEDIUM", 0.25, 7, 5),
    ("MEDIUM", "MEDIUM", 0.25, 14, 10),
]
FONT = ImageFont.load_default(14)


def variant(name, height, width, gap, flow, speed):
    """A solution's text with other settings."""
    text = SOLUTIONS[name].replace(
        "GAP, SPEED, FLOW = 0.25, 1, 7", f"GAP, SPEED, FLOW = {gap}, {speed}, {flow}"
    )
    text = text.replace(
        "GAP = 0.25, SPEED = 1, FLOW = 7", f"GAP = {gap}, SPEED = {speed}, FLOW = {flow}"
    )
    return re.sub(r"LARGE(, \S*)SMALL", rf"{height}\1{width}", text)


def painted(text):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "program.mc")).write_text(text)
        return lab.paint(path)


def sheet(tiles, columns, path):
    width, height = tiles[0][1].size
    rows = -(-len(tiles) // columns)
    page = Image.new("RGB", (columns * (width + 16), rows * (height + 56)), "white")
    for i, (caption, image) in enumerate(tiles):
        x, y = i % columns * (width + 16) + 8, i // columns * (height + 56) + 4
        page.paste(image, (x, y))
        draw = ImageDraw.Draw(page)
        draw.rectangle((x - 1, y - 1, x + width, y + height), outline="grey")
        draw.text((x, y + height + 5), caption, "black", FONT)
    page.save(path, optimize=True)


def trace(painting):
    """The first six rows, with y stretched."""
    image = Image.new("RGB", (266, 266), "white")
    draw, on = ImageDraw.Draw(image), np.flatnonzero(painting.is_spraying)
    points = (painting.tip[:, :2] - [28, 11.5]) * [266 / 24, -266 / 1.75]
    for row in range(6):
        y = (11.5 - 10 - row / 4) * 266 / 1.75
        draw.line((0, y, 266, y), "#d8dde3")
    for i in on[painting.tip[on, 1] < 11.45]:
        draw.line((*points[i - 1], *points[i]), "#c0262d", 2)
    return image


if __name__ == "__main__":
    names = [f"{h.lower()}, {w.lower()}; gap {g}, flow {f}, speed {s}" for h, w, g, f, s in ROWS]
    paintings = [painted(variant("4-jacobian-solved.mc", *row)) for row in ROWS]
    names.append("medium, medium; one cubic for each joint and row")
    paintings.append(painted(SOLUTIONS["3-polynomials-solved.mc"]))
    scores = "{}\nmean {:.1f}, variation {:.3f}, straightness {:.3f}"
    canvases = [
        (scores.format(name, *p.coat[:2], p.straightness), Image.fromarray(p.image()))
        for name, p in zip(names, paintings, strict=True)
    ]
    sheet(canvases, 2, "docs/images/canvases.png")
    traces = [
        (f"speed {speed}\nstraightness {paintings[i].straightness:.3f}", trace(paintings[i]))
        for speed, i in ((1, 3), (5, 5), (10, 6))
    ]
    sheet(traces, 3, "docs/images/traces.png")
