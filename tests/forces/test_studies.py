"""Studies with forces and contact: reading them, changing them, and their campaigns."""

import numpy as np
import pytest
from support.studies import edited

import armwright as aw
from armwright.verification import write_example
from armwright.verification.judged_study import study_of
from armwright.verification.remedies.causes import find_cause
from armwright.verification.remedies.trials import Trials
from armwright.verification.study import read_study

PRESS = """\
version: 1
arm: two-link
job:
  from: {xyz: [0.5, 0.1, 0], near: [0, 1]}
  steps:
    - {name: touch, press: [10 N, 0, 0], settle: 0.6 s}
    - {name: hold, press: [10 N, 0, 0], settle: 0.2 s, requirements: {force_error: 0.5 N}}
obstacles:
  - name: Panel
    type: box
    size: [0.2, 0.4, 0.4]
    xyz: [0.602, 0, 0]
    contact: {stiffness: 2e4 N/m, damping: 20 N s/m, friction: 0.1}
plant:
  friction_scale: 0
  forces: [{force: [0, 2 N, 0], from: 0.2 s, to: 0.3 s}]
controller: {type: impedance, stiffness: {linear: 1000 N/m}}
loop: {delay: 3 ms}
requirements: {peak_force: 100 N}
"""


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        (
            "    contact: {stiffness: 2e4 N/m, damping: 20 N s/m, friction: 0.1}\n",
            "",
            6,
            "nothing to press on.*contact: ",
        ),
        ("touch, press: [10 N", "touch, press: [-10 N", 6, "nothing to press on.*Change its sign"),
        ("[0.602, 0, 0]", "[0.602, 0.5, 0]", 6, "points past 'Panel'"),
        ("touch, press: [10 N", "touch, press: [0", 6, "is zero"),
        ("touch, press: [10 N, 0, 0]", "touch, press: 10 N", 6, "no direction.*-10 N"),
        (", settle: 0.6 s", "", 6, "no time to press"),
        (
            "type: impedance, stiffness: {linear: 1000 N/m}",
            "type: pd, omega: 30",
            6,
            "PD can't press",
        ),
        ("from: 0.2 s", "frame: elbw", 16, "no frame 'elbw'.*Did you mean 'elbow'"),
        ("from: 0.2 s", "frame: base", 16, "fixed to the base"),
        ("to: 0.3 s", "to: 0.1 s", 16, "ends at 0.1 s, and begins at 0.2 s"),
        ("from: 0.2 s, to: 0.3 s", "from: 200", 16, "the run is over at 0.8 s"),
        ("force: [0, 2 N, 0], ", "", 16, "neither `force` nor `torque`"),
        ("[0, 2 N, 0]", "[0, 2 kg, 0]", 16, "a force"),
        ("stiffness: 2e4 N/m, ", "", 13, "stiffness"),
        ("2e4 N/m", "0", 13, "more than zero"),
        ("linear: 1000 N/m", "linear: [1, 2]", 17, "2 values, not 3"),
        ("linear: 1000 N/m", "lineer: 1000", 17, "Did you mean 'linear'"),
        ("delay: 3 ms", "force_filter: 0.2", 18, "Hz"),
        (
            "peak_force: 100 N",
            "detection_time: 10 ms",
            19,
            "needs `controller.collision_threshold`",
        ),
    ],
)
def test_a_mistake_gets_its_line_and_a_clear_message(write, old, new, line, words):
    with pytest.raises(aw.InputError, match=words) as raised:
        read_study(write("study.yaml", edited(PRESS, old, new)), {})
    assert raised.value.line == line


def test_changes_reach_a_contact_and_a_force_and_keep_their_other_keys(write):
    changes = {
        "obstacles.panel.contact": {"stiffness": "5 N/mm"},
        "plant.forces.1.force": [1, 2, 3],
        "controller.stiffness.angular": "2 Nm/rad",
    }
    setup = read_study(write("study.yaml", PRESS), changes).base.setup
    assert vars(setup.surfaces[0].contact) == {"stiffness": 5e3, "damping": 20, "friction": 0.1}
    (force,) = setup.plant.forces
    assert (force.force.tolist(), force.start, force.end) == ([1, 2, 3], 0.2, 0.3)
    assert setup["controller.settings.stiffness.linear"].tolist() == [1000] * 3
    assert setup["controller.settings.stiffness.angular"].tolist() == [2] * 3
    with pytest.raises(aw.InputError, match="has no force '2'"):
        read_study(write("study.yaml", PRESS), {"plant.forces.2.from": 0})


def test_a_part_of_a_stiffness_can_be_set_beside_its_short_form(write):
    study = write("study.yaml", edited(PRESS, "{linear: 1000 N/m}", "1000 N/m"))
    setup = read_study(study, {"controller.stiffness.angular": 2}).base.setup
    assert setup["controller.settings.stiffness.linear"].tolist() == [1000] * 3


def test_a_surface_that_needs_too_many_steps_is_named(write):
    with pytest.raises(aw.InputError, match=r"ringing on 'Panel'.*less stiffness"):
        aw.verify(write("study.yaml", PRESS), {"obstacles.panel.contact.stiffness": 1e14})


def test_a_tip_that_starts_inside_a_surface_gets_a_notice(write):
    study = write("study.yaml", PRESS)
    assert not any("inside" in notice for notice in aw.verify(study).notices)
    result = aw.verify(study, {"obstacles.panel.xyz": [0.598, 0, 0]})
    assert any("starts 2 mm inside 'Panel'" in notice for notice in result.notices)


def test_every_step_that_presses_on_nothing_fails(write):
    changes = {"obstacles.panel.xyz": [0.9, 0, 0], "job.steps.hold.requirements": None}
    (case,) = aw.verify(write("study.yaml", PRESS), changes).cases
    assert [[fault.kind for fault in step.faults] for step in case.steps] == [["no_contact"]] * 2


def test_a_link_that_sticks_out_past_the_tip_is_named_as_the_cause(write):
    blunt = "{name: elbow, collision: [{type: sphere, radius: 1.5 mm}]}"
    write("blunt.yaml", f"{{version: 1, from: two-link, joints: [{blunt}]}}")
    result = aw.verify(write("study.yaml", PRESS), {"arm": "blunt.yaml"})
    assert result.cases[0].failures == ("collision",)
    assert "sticks out past the tip" in find_cause(Trials(study_of(result), result.cases[0]))


def test_a_design_that_is_stable_in_the_air_fails_on_a_stiff_wall(write):
    study = write("study.yaml", PRESS)
    (case,) = aw.verify(study).cases
    assert case.passed
    limit = case.margins.stiffest_surface
    # The run is too short for the ringing to grow, so only the linear analysis can tell.
    short = {"job.steps.hold": None, "job.steps.touch.settle": 0.1, "plant.forces": None}
    (past,) = aw.verify(study, short | {"obstacles.panel.contact.stiffness": 1.1 * limit}).cases
    assert [fault.kind for fault in past.faults] == ["stability"]
    assert "unstable in contact with 'Panel'" in past.faults[0].reason


def test_a_campaign_varies_the_surface_and_the_forces_in_one_batch(write):
    vary = """\
vary:
  obstacles.panel.contact.stiffness: {from: 1e4 N/m, to: 4e5 N/m}
  obstacles.panel.xyz: {from: [0.601, 0, 0], to: [0.604, 0, 0]}
  plant: {forces: {1: {force: {from: [0, 1, 0], to: [0, 3, 0]}, from: {from: 0.1, to: 0.2}}}}
  controller: {stiffness: {linear: {from: 900, to: 1100}}, posture: {from: 1 Hz, to: 2 Hz}}
samples: 16
"""
    study = write("study.yaml", PRESS + vary)
    result = aw.verify(study)
    campaign = result.campaign
    assert result.cases[0].passed
    assert not campaign.passed
    assert {"stability", "peak_force"} <= campaign.worst.keys()
    for name, worst in campaign.worst.items():
        (replayed,) = aw.verify(study, worst.set).cases
        if name == "stability":
            assert "stability" in [fault.kind for fault in replayed.faults]
        if name == "peak_force":
            assert worst.set["obstacles.panel.contact.stiffness"] > 2e5
            assert replayed.run.metrics[name] == pytest.approx(worst.check.value, rel=1e-9)


@pytest.mark.slow
def test_the_stiffest_wall_of_the_example_is_where_it_begins_to_fail(tmp_path):
    study, _ = write_example("stiffest-wall", tmp_path)
    soft, *_ = aw.verify(study).cases
    limit = soft.margins.stiffest_surface
    assert np.isfinite(limit)
    for share in (0.95, 1.05):
        changes = {"cases": None, "obstacles.wall.contact.stiffness": share * limit}
        (case,) = aw.verify(study, changes).cases
        assert ("stability" in [fault.kind for fault in case.faults]) == (share > 1)
