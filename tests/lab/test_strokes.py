"""Stroke scores against closed forms, and the choice of scores that a person is shown."""

from dataclasses import replace

import numpy as np
import pytest
from support.gantry import GANTRY, painting_of

from armwright.lab import load_setup
from armwright.lab.scores import scores_of

S = np.linspace(0, 1, 101)
OFF = np.nan


@pytest.fixture
def draw(write):
    """Paint along x and y, measured from the canvas's middle."""
    arm = load_setup(None, {"arm": str(write("gantry.yaml", GANTRY))}).arm

    def draw(x, y, z=0.0, flow=7.0, turn=0.0, **canvas):
        setup = load_setup(None, {f"canvas.{key}": value for key, value in canvas.items()})
        point = (x + 1j * y) * np.exp(1j * np.radians(turn)) + 40 + 15j
        q = np.column_stack(np.broadcast_arrays(point.real, point.imag, z, 0))
        return painting_of(replace(setup, arm=arm), q, flow)

    return draw


def labels(painting):
    return [score.label for score in scores_of(painting)]


@pytest.mark.parametrize("turn", [0, 17, 45, 90, 200])
def test_a_straight_even_stroke_scores_zero_in_any_direction(draw, turn):
    painting = draw(8 * S - 4, 0, turn=turn)
    stroke = painting.stroke
    assert stroke.length == pytest.approx(8)
    assert stroke.straightness < 1e-9 and stroke.speed_variation < 1e-9
    assert stroke.coat_variation < 0.01
    assert all(label.startswith("stroke ") for label in labels(painting))
    assert painting.to_dict()["stroke"]["strokes"] == 1


@pytest.mark.parametrize("turn", [0, 33, 90])
def test_an_arc_scores_its_sagitta(draw, turn):
    angle = 1.2 * (S - 0.5)
    stroke = draw(7 * np.sin(angle), 7 * np.cos(angle) - 7, turn=turn).stroke
    assert stroke.straightness == pytest.approx(7 * (1 - np.cos(0.6)), rel=1e-4)
    assert stroke.length == pytest.approx(7 * 1.2, rel=1e-4)


def test_a_cubic_has_a_speed_variation_of_one_over_root_five(draw):
    stroke = draw(8 * (3 * S**2 - 2 * S**3) - 4, 0, turn=60).stroke
    assert stroke.speed_variation == pytest.approx(5**-0.5, rel=1e-3)


@pytest.mark.parametrize("turn", [0, 50, 90])
def test_the_coat_follows_a_ramp_of_the_flow(draw, turn):
    """A uniform spread deviates by its range over root 12. Half a spot is left out at each end."""
    stroke = draw(8 * S - 4, 0, flow=4 + 6 * (S - 0.005), turn=turn).stroke
    assert stroke.coat_variation == pytest.approx(6 * (1 - 0.55 / 8) / 12**0.5 / 7, rel=0.02)


def test_the_coat_pales_as_the_gun_draws_away(draw):
    distance = 2 + 2 * S
    level = 1 / distance[(S > 0.275 / 16) & (S < 1 - 0.55 / 16)]
    stroke = draw(16 * S - 8, 0, z=distance - 2).stroke
    assert stroke.coat_variation == pytest.approx(level.std() / level.mean(), rel=0.04)


def test_only_the_part_on_the_canvas_counts_however_long_a_tick_is(draw):
    stroke = draw(np.array([-30, -15, 15, 16]), 0, turn=90).stroke
    assert stroke.length == pytest.approx(10 + 0.55, abs=0.05)
    assert stroke.speed_variation < 1e-9 and stroke.coat_variation < 0.01


def test_a_helix_is_straight_on_a_cylinder(draw):
    angle = 1.2 * (S - 0.5)
    x, z = 12 * np.sin(angle), 12 * (np.cos(angle) - 1)
    stroke = draw(x, 6 * S - 3, z, shape="cylinder", radius=12).stroke
    assert stroke.length == pytest.approx(np.hypot(12 * 1.2, 6), rel=1e-4)
    assert stroke.straightness < 1e-3 and stroke.speed_variation < 0.01


@pytest.mark.parametrize("radius", [10, -10])
def test_on_a_dome_a_great_circle_is_straight_and_a_parallel_is_not(draw, radius):
    angle = 1.2 * (S - 0.5)
    great = draw(10 * np.sin(angle), 3 * np.cos(angle), 2, shape="dome", radius=radius).stroke
    assert great.straightness < 1e-3 and great.length == pytest.approx(12, rel=1e-4)
    small = np.sqrt(10**2 - 3**2)
    parallel = draw(small * np.sin(angle), 3, 2, shape="dome", radius=radius).stroke
    latitude = np.arcsin(0.3)
    rise = np.arctan(np.tan(latitude) / np.cos(0.6)) - latitude
    assert parallel.straightness == pytest.approx(10 * rise, rel=1e-3)


def test_of_two_strokes_the_worse_is_scored(draw):
    x = np.concatenate([6 * S - 3, 6 * S - 3])
    y = np.concatenate([0 * S - 2, 2 + 2 * S * (1 - S)])
    flow = np.where(np.arange(202) == 101, OFF, 7)
    painting = draw(x, y, flow=flow, turn=30)
    assert (painting.pattern, painting.stroke.strokes) == ("strokes", 2)
    assert painting.stroke.straightness == pytest.approx(0.5)


def raster(draw, half_length, half_height, turn):
    offsets = np.arange(-half_height, half_height, 0.4)
    row = np.linspace(-half_length, half_length, 12)
    x = np.resize([row, -row], 12 * len(offsets))
    flow = np.resize([OFF] + 11 * [70], len(x))
    return draw(x, np.repeat(offsets, 12), flow=flow, turn=turn, resolution=8)


def test_rows_get_row_scores_and_columns_get_none(draw):
    coat = ["mean coat", "variation", "coverage"]
    rows = raster(draw, 11, 5, turn=0)
    assert labels(rows) == [*coat, "straightness", "speed variation"]
    assert rows.to_dict()["stroke"] is None
    columns = raster(draw, 6, 10, turn=90)
    assert labels(columns) == [*coat, "stroke straightness", "speed variation"]
    assert columns.stroke.straightness < 1e-9


def test_what_is_no_stroke_gets_no_stroke_scores(draw):
    circle = draw(3 * np.cos(2 * np.pi * S), 3 * np.sin(2 * np.pi * S))
    assert labels(circle) == ["coverage", "speed variation"]
    assert labels(draw(8 * abs(S - 0.4), 0)) == ["coverage", "speed variation"]
    assert labels(draw(0 * S, 0)) == ["coverage"]
    assert labels(draw(8 * S, 30)) == labels(draw(8 * S, 0, flow=0)) == []


def test_a_tremor_in_x_does_not_make_rows_of_an_upright_stroke(draw):
    assert draw(0.001 * np.sin(60 * S), 8 * S - 4).pattern == "strokes"
