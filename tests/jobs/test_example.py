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

ONE_RUN = {"vary": None, "samples": None}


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
    found = verify(heavy_blank)
    assert found.exit_code == 1 and "nominal: passes" in found.stdout
    ((collision, options),) = re.findall(r"collision; (.*)\. Replay with: (.*)", found.stdout)
    names = "the part 'blank' hits the obstacle 'lower jaw'"
    assert re.fullmatch(rf"{names} at 0\.\d+ s, in step 'load'", collision)
    lightest, heaviest = re.search(r"mass between (\S+) and (\S+)\.", found.stdout).groups()
    assert float(lightest) == 0.8 and 3 < float(heaviest) < 5.4

    replay = verify(heavy_blank, *shlex.split(options))
    assert replay.exit_code == 1 and f"\n  {collision}\n" in replay.stdout
    (case,) = json.loads(verify(heavy_blank, *shlex.split(options), "--json").stdout)["cases"]
    assert [fault["kind"] for fault in case["faults"]] == ["collision"]


@pytest.mark.slow
def test_it_is_the_sag_that_collides_and_not_the_reference(heavy_blank):
    def loaded(mass):
        return aw.verify(heavy_blank, ONE_RUN | {"job.parts.blank.mass": mass}).cases[0]

    light, steel, heavy = map(loaded, (0.8, 2.2, 5.4))
    assert (light.failures, steel.failures, heavy.failures) == ((), (), ("collision",))
    run = heavy.run
    planned = clearance_at(setup_of(run), run.t[::10], run.reference[::10])
    assert planned.min() == pytest.approx(2e-3, abs=1e-5)
    # The gears are linear springs, so the blank hangs lower in proportion to its mass.
    gaps = [case.metrics["obstacle_clearance"] for case in (light, steel, heavy)]
    assert (gaps[0] - gaps[1]) / 1.4 == pytest.approx((gaps[1] - gaps[2]) / 3.2, rel=0.2)


@pytest.mark.slow
def test_the_short_cut_that_the_example_suggests_hits_the_door(heavy_blank):
    main = heavy_blank.with_name("machine-tending.yaml")
    (options,) = re.findall(r"verify machine-tending.yaml (--set \S+)", main.read_text())
    done = verify(main, *options.split(), "--set", "cases=null")
    assert done.exit_code == 1
    assert re.search(r"hits the obstacle 'door' at \S+ s, in step 'carry'", done.stdout)
