"""The example `machine-tending`, and its bundled arm. `tests/cli` runs its main study."""

import json
import re
import shlex

import numpy as np
import pytest
from typer.testing import CliRunner

import armwright as aw
from armwright.cli.options import app
from armwright.mechanics.arm import description_of
from armwright.simulation.obstacles.passages import clearance_at
from armwright.simulation.results import setup_of
from armwright.verification import write_example


@pytest.fixture
def heavy_blank(tmp_path):
    main, heavy = write_example("machine-tending", tmp_path)
    assert (main.name, heavy.name) == ("machine-tending.yaml", "heavy-blank.yaml")
    return heavy


def verify(study, *options):
    return CliRunner().invoke(app, ["verify", str(study), "--no-report", *options])


def test_the_bundled_arm_has_drives_limits_and_shapes_everywhere():
    arm = aw.load_arm("six-axis")
    description = description_of(arm)
    assert [joint.drive.type for joint in description.free_joints] == ["cascade"] * 6
    assert all(joint.motor.rated_torque for joint in description.free_joints)
    assert all(link.collision for link in description.links)
    limits = [*arm.range.T, arm.max_torque, arm.max_velocity, arm.max_acceleration]
    assert np.isfinite(limits).all()
    assert arm.pose(np.zeros(6))[:3, 3] == pytest.approx([1.08, 0, 0.35])
    assert arm.pose(arm.poses["home"])[:3, 2] == pytest.approx([0, 0, -1])
    assert arm.clearance(arm.poses["home"]).distance > 0.01


@pytest.mark.slow
def test_a_campaign_finds_the_blanks_that_sag_into_the_jaw_and_its_replay_shows_it(heavy_blank):
    # A list spares the test the search of the example's range, which takes most of its time.
    found = verify(heavy_blank, "--set", "vary={job.parts.blank.mass: [0.8, 2.2, 4, 5.4]}")
    assert found.exit_code == 1 and "nominal: passes" in found.stdout
    assert "No run fails with job.parts.blank.mass at 0.8 or 2.2 or 4." in found.stdout
    ((collision, options),) = re.findall(r"collision; (.*)\. Replay with: (.*)", found.stdout)
    names = "the part 'blank' hits the obstacle 'lower jaw'"
    assert re.fullmatch(rf"{names} at 0\.\d+ s, in step 'load'", collision)

    replay = verify(heavy_blank, *shlex.split(options), "--json")  # JSON tries no remedies.
    (fault,) = json.loads(replay.stdout)["cases"][0]["faults"]
    assert replay.exit_code == 1
    assert f"{fault['reason']} at {fault['time']:.4g} s, in step '{fault['step']}'" == collision

    # It is the sag that collides: the reference keeps the blank in the middle of the jaws.
    changes = dict(option.split("=") for option in shlex.split(options)[1::2])
    run = aw.verify(heavy_blank, changes).cases[0].run
    planned = clearance_at(setup_of(run), run.t[::10], run.reference[::10])
    assert planned.min() == pytest.approx(2e-3, abs=1e-5)
    assert -1e-3 < run.metrics["obstacle_clearance"] < 0
