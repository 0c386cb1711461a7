import runpy
from pathlib import Path

import numpy as np
import pytest
from support.gantry import GANTRY
from support.matrix_c import in_main

from armwright import InputError
from armwright.examples.catalog import example_files
from armwright.lab import load_setup, paint
from armwright.lab.canvas import Canvas
from armwright.lab.canvas_image import colours
from armwright.lab.spray import Sprayer

GALLERY = runpy.run_path(Path(__file__).parents[2] / "docs/gallery.py")
SOLVED, STARTERS = (example_files(name)[0].parent for name in ("lab-solutions", "lab"))
# Mean, variation and straightness, for the gallery's rows.
REFERENCE = [
    (56, 1.05, 0.017),
    (56, 1.87, 0.017),
    (112, 0.30, 0.017),
    (224, 0.017, 0.017),
    (448, 0.017, 0.017),
    (44.8, 0.17, 0.084),
    (44.8, 0.35, 0.167),
]
POLYNOMIALS = """\
from math import *
import numpy as np
from armwright.lab.program import *

def angles(x, y):
    elbow = acos((x * x + y * y - 2500) / 2400)
    return np.array([atan2(y, x) - atan2(30 * sin(elbow), 40 + 30 * cos(elbow)), elbow])

def move(a, b, T):
    queue_velocity_polynomials([[0, 6 * d / T**2, -6 * d / T**3] for d in b - a], T)

q = joint_positions()
for row in range(41):
    start, end = (angles(40 + side * 11 * (-1) ** row, 10 + row / 4) for side in (-1, 1))
    move(q, start, 1)
    gun_on()
    move(start, q := end, 22)
    gun_off()
"""


def assert_scores(painting, mean, variation, straightness):
    assert painting.finished and painting.coat.mean == pytest.approx(mean, rel=0.02)
    assert (painting.coat.variation, painting.straightness) == pytest.approx(
        (variation, straightness), rel=0.25
    )


@pytest.mark.parametrize(("row", "scores"), list(zip(GALLERY["ROWS"], REFERENCE, strict=True)))
def test_the_reference_table_in_both_languages(write, row, scores):
    in_c = paint(write("a.mc", GALLERY["variant"]("4-jacobian-solved.mc", *row)))
    in_python = paint(write("a.py", GALLERY["variant"]("4-jacobian-python.py", *row)))
    assert_scores(in_c, *scores)
    assert abs(in_c.levels - in_python.levels).max() < 1e-6


def test_the_row_of_cubics_in_both_languages(write):
    in_c = paint(SOLVED / "3-polynomials-solved.mc")
    assert_scores(in_c, 158, 0.29, 1.69)
    assert abs(in_c.levels - paint(write("a.py", POLYNOMIALS)).levels).max() < 1e-6


def sprayed(write, start, end, ticks, nozzle=(0.55, 0.55), **changes):
    """The gantry's joints are the gun's x, y, z and tilt."""
    arm = str(write("gantry.yaml", GANTRY))
    setup = load_setup(None, {"arm": arm} | {k.replace("_", ".", 1): v for k, v in changes.items()})
    assert setup.arm.pose([1, 2, 3, 0])[:3, 2:] == pytest.approx(np.array([[0, 1], [0, 2], [1, 3]]))
    q, sprayer = np.linspace(start, end, ticks + 1), Sprayer(setup)
    sprayer.spray(q[:-1], q[1:], np.tile([7, *nozzle], (ticks, 1)))
    return sprayer


def widths(sprayer):
    """The standard deviations in y and x, less a pixel's own blur."""
    found = []
    for profile in (sprayer.levels.sum(axis=1), sprayer.levels.sum(axis=0)):
        found.append(
            np.sqrt(np.cov(np.arange(len(profile)), aweights=profile, ddof=0) - 1 / 6) / 20
        )
    return np.array(found)


def test_paint_is_conserved_at_any_speed_tick_resolution_slant_and_shape(write):
    dice = np.random.default_rng(0)
    for shape in ("flat", "cylinder", "dome") * 8:
        tick, resolution, ticks = (
            10 ** dice.uniform(-3, 0),
            10 ** dice.uniform(-0.3, 1.8),
            int(10 ** dice.uniform(0, 2.5)),
        )
        start, end = dice.uniform([34, 13, 1.5, -0.3], [46, 17, 2.5, 0.3], (2, 4))
        curve = {} if shape == "flat" else {"canvas_radius": dice.choice([-25.0, 25.0])}
        sprayer = sprayed(
            write,
            start,
            end,
            ticks,
            tick=tick,
            canvas_resolution=resolution,
            canvas_shape=shape,
            **curve,
        )
        assert sprayer.levels.mean() * 200 == pytest.approx(8 * 7 * tick * ticks, rel=1e-9)


def test_the_spot_is_the_mask_at_its_sub_pixel_place(write):
    sprayer = sprayed(write, at := [40.013, 14.971, 0, 0], at, 80, (0.75, 0.55))
    y, x = np.meshgrid(
        20 - (np.arange(200) + 0.5) / 20, 30 + (np.arange(400) + 0.5) / 20, indexing="ij"
    )
    t = (1 - np.hypot((y - at[1]) / 0.375, (x - at[0]) / 0.275)).clip(0)
    mask = 3 * t**2 - 2 * t**3
    assert (
        abs(sprayer.levels / sprayer.levels.sum() - mask / mask.sum()).max()
        < 0.05 * (mask / mask.sum()).max()
    )
    assert [np.average(v, weights=sprayer.levels) for v in (x, y)] == pytest.approx(
        at[:2], abs=1e-4
    )


def test_twice_the_stand_off_doubles_the_spot_and_a_slant_stretches_it(write):
    near, far, slanted = (
        widths(sprayed(write, at, at, 40))
        for at in ([40, 15, 0, 0], [40, 15, 2, 0], [40, 15, 2 * np.cos(0.7) - 2, 0.7])
    )
    assert far == pytest.approx(2 * near, rel=0.005)
    assert sorted(slanted / near) == pytest.approx([1, 1 / np.cos(0.7)], rel=0.02)


def test_a_fast_stroke_leaves_no_dots_and_paint_off_the_edge_is_lost(write):
    sprayer = sprayed(write, [20, 15, 0, 0], [60, 15, 0, 0], 3, (0.35, 0.35))
    line = sprayer.levels.sum(axis=0)[5:-5]
    assert line.std() / line.mean() < 0.02 and sprayer.landed / sprayer.sprayed == pytest.approx(
        0.5, abs=2e-3
    )
    assert not sprayed(write, at := [40, 15, 0, np.pi], at, 3).levels.any()


@pytest.mark.parametrize("radius", [9, -9])
@pytest.mark.parametrize(("shape", "axis"), [("cylinder", "x"), ("cylinder", "y"), ("dome", "y")])
def test_a_curved_canvas_keeps_areas_and_is_hit_where_it_is(shape, axis, radius):
    canvas = Canvas(shape=shape, axis=axis, radius=radius)
    u, v = np.random.default_rng(0).uniform([30, 10], [50, 20], (50, 2)).T
    points = canvas.point(u, v)
    area = np.linalg.norm(
        np.cross(canvas.point(u + 1e-6, v) - points, canvas.point(u, v + 1e-6) - points), axis=1
    )
    assert area == pytest.approx(1e-12, rel=1e-4, abs=0)
    found = canvas.hit((points + np.array([0, 0, 30])).T, np.array([[0], [0], [-1.0]]))
    assert np.array(found) == pytest.approx(np.array([u, v, 30 + 0 * u]))


def test_a_gun_left_on_makes_a_black_spot(write):
    text = in_main("gun_on(); queue_velocity_polynomials([0; 0], 2);")
    image = paint(write("a.mc", text), load_setup(None, {"canvas.position": [30, 25]})).image()
    assert image[100, 200].tolist() == [0, 0, 0] and image[100, 210].tolist() == [255] * 3
    assert colours(np.array([0, 100, 255, 355, 900])).tolist() == [
        [255] * 3,
        [255, 155, 155],
        [255, 0, 0],
        [155, 0, 0],
        [0] * 3,
    ]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("canvas: {resolution: 1000}", "20000 by 10000"),
        ("canvas: {shape: dome, radius: 5}", "7.95 or more"),
        ("canvas: {radius: 50}", "no effect"),
        ("canvas: {size: [20, 0]}", "more than zero"),
        ("gun: {height: huge}", "large"),
        ("gun: {flow: 20}", "0 to 14"),
        ("gun: {strength: 0}", "more than zero"),
        ("gun: {strength: 1e12}", "up to 1e+09"),
        ("gun: {direction: down}", "-z"),
        ("tick: 5", "1 ms to 1 s"),
        ("time_limit: 1e9", "ticks"),
        ("dynamics: true", "mass"),
        ("start: [0]", "2 joints"),
        ("joints: []", "not a set-up"),
    ],
)
def test_a_wrong_set_up_is_refused(write, line, words):
    with pytest.raises(InputError) as caught:
        load_setup(write("lab.yaml", f"version: 1\n{line}"))
    assert words in str(caught.value)


def test_the_examples_set_up_is_the_default():
    given, usual = load_setup(STARTERS / "lab.yaml"), load_setup()
    assert repr(given) == repr(usual)
