"""A fitted canvas is one that a plain program can paint with that arm."""

from pathlib import Path

import numpy as np
import pytest
from support.gantry import GANTRY, painting_of
from support.studies import run

from armwright import InputError
from armwright.description import bundled_arms
from armwright.lab import load_setup, paint
from armwright.lab.canvas_fit import fit_canvas
from armwright.lab.setup import differing_keys

# Goes to a corner, and then paints the diagonal in 20 s, with the gun held as it starts.
DIAGONAL = """\
import numpy as np
from armwright import load_arm
from armwright.lab.program import *

arm, aim, size = load_arm({arm!r}), np.array({aim}), np.array([*{size}, 0])
middle, ray = tip_position(), tip_pose()[:3, :3] @ aim

def control():
    share = -0.5 * min(time() / 8, 1) + max(time() - 10, 0) / 20
    J, now = arm.jacobian(joint_positions()), tip_pose()[:3, :3] @ aim
    rows = np.vstack([J[:3], {weight} * np.cross(J[3:].T, now).T])
    error = np.append(middle + share * size - tip_position(), {weight} * (ray - now))
    set_joint_velocities(np.linalg.lstsq(rows, error, rcond=1e-6)[0] * 10)
    if time() > 10:
        gun_on()
    if time() > 30:
        finish()

on_tick(control)
"""
TILTING = """\
version: 1
convention: standard
joints:
  - {name: yaw, d: 0.3, alpha: 90 deg}
  - {name: shoulder, a: 0.4}
  - {name: elbow, a: 0.4}
"""


def fitted(arm, **others):
    fit = fit_canvas(load_setup(None, {"arm": Path(arm)} | others))
    return load_setup(None, {"arm": Path(arm)} | others | fit.changes), fit.notices


def assert_paints_the_diagonal(write, arm, weight=1):
    setup, notices = fitted(arm)
    size = setup.canvas.size
    text = DIAGONAL.format(arm=str(arm), aim=setup.gun.aim, size=size, weight=weight)
    painting = paint(write("a.py", text), setup)
    assert painting.finished and not [notice for notice in painting.notices if "range" in notice]
    assert painting.stroke.length == pytest.approx(np.hypot(*size), rel=0.1 if notices else 0.02)
    # The default gun leaves 8 * 7 * 20 on the default canvas, whose area is 200.
    assert painting.levels.mean() == pytest.approx(5.6, rel=0.1 if notices else 0.03)
    return setup, notices


@pytest.mark.slow
@pytest.mark.parametrize("arm", bundled_arms())
def test_every_bundled_arm_paints_its_canvas_from_corner_to_corner(write, arm):
    assert assert_paints_the_diagonal(write, arm)[1] == ()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ur5.urdf", "panda.urdf", "iiwa14.xml"])
def test_real_arms_spray_out_of_their_wrists(write, real, name):
    setup, notices = assert_paints_the_diagonal(write, real / "arms" / name)
    assert (setup.gun.direction, notices) == ("z", ())


@pytest.mark.slow
def test_an_arm_without_a_wrist_gets_a_canvas_and_a_notice(write):
    _, (notice,) = assert_paints_the_diagonal(write, write("arm.yaml", TILTING), weight=0)
    assert "tilts up to" in notice


def test_a_fit_lies_in_the_annulus_of_two_links_and_replaces_a_curved_canvas():
    setup, _ = fitted("two-link", canvas={"shape": "dome", "radius": 30}, dynamics=True)
    canvas = setup.canvas
    corners = np.add(canvas.position, np.multiply(canvas.size, [[0, 0], [0, 1], [1, 0], [1, 1]]))
    assert (np.hypot(*corners.T) < 0.7).all() and corners[:, 0].min() > 0.1
    assert (canvas.shape, canvas.pixels, setup.dynamics) == ("flat", (400, 200), True)
    assert canvas.size[0] > 0.25
    assert setup.arm.pose(setup.start)[:3, 3] == pytest.approx(
        canvas.middle + np.array([0, 0, setup.gun.stand_off]), abs=1e-3
    )


def test_an_arm_that_stays_in_an_upright_plane_is_refused(write):
    arm = write(
        "arm.yaml",
        "version: 1\nconvention: standard\nbase: {rpy: [90 deg, 0, 0]}\njoints: [{a: 1}, {a: 1}]",
    )
    with pytest.raises(InputError, match="both x and y"):
        fitted(arm)


def test_the_command_prints_the_fit_as_a_set_up(write):
    arm = write("my: arm.yaml", GANTRY)
    lab = write("lab.yaml", run("fit-canvas", arm).stdout)
    assert differing_keys(load_setup(lab), fitted(arm)[0]) == []


def test_the_guns_direction_and_strength_decide_where_and_how_much_it_paints(write):
    changes = {"arm": str(write("gantry.yaml", GANTRY)), "gun.strength": 0.5, "canvas.offset": 2}
    q = np.linspace([36, 15, 0, 0], [44, 15, 0, 0], 21)
    assert not painting_of(load_setup(None, changes), q).levels.any()
    upward = painting_of(load_setup(None, changes | {"gun.direction": "z"}), q)
    assert upward.levels.mean() * 200 == pytest.approx(8 * 7 * 0.5)
    assert upward.stroke.length == pytest.approx(8)
