"""Each design choice is one line of a study; and the remedies that a report offers."""

import numpy as np
import pytest
from support.studies import STUDY

import armwright as aw
from armwright.verification.remedies.advice import advise

FLEXIBLE = {"plant.armature": 0.1, "plant.flexibility": "{resonance: 40 Hz, damping_ratio: 0.2}"}


@pytest.fixture
def verify(write):
    return lambda changes: aw.verify(write("study.yaml", STUDY), changes)


@pytest.mark.parametrize(
    "changes",
    [
        *(
            {"move.profile": name}
            for name in ("cubic", "trapezoid", "S-curve", "line", "time-optimal")
        ),
        {"move.profile": "step", "requirements.tracking_error": None},
        {"move.via": "[[0.5, 1.5]]"},
        {"move.cycles": 1},
        *({"controller.type": name} for name in ("pd", "computed-torque")),
        {
            "controller.type": "pd",
            "controller.kp": "[500 Nm/rad, 1 Nm/deg]",
            "controller.kd": "[30, 3]",
        },
        {"controller.inertia": "full"},
        {"controller.observer": "{bandwidth: 5 Hz}"},
        {"controller.payload": "identify"},
        {"loop.noise": "0.1 mrad"},
        {"plant.mass_scale": "110 %"},
        {"plant.friction_model": "stick-slip"},
        FLEXIBLE,
    ],
    ids=str,
)
@pytest.mark.slow
def test_each_choice_changes_the_run_and_is_reported(verify, changes, tmp_path):
    result, plain = verify(changes), verify({})
    assert not np.array_equal(result.cases[0].run.q, plain.cases[0].run.q)
    result.write_report(tmp_path / "report.html")
    assert "N m/rad" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"controller.observer.bandwidth": 60}, "'60 Hz' or '60 rad/s'"),
        (FLEXIBLE | {"plant.flexibility": "{resonance: 40}"}, "could be Hz or rad/s"),
        ({"plant.flexibility": "{resonance: 40 Hz}"}, "'shoulder' has no armature"),
        ({"move.profile": "step"}, "study.yaml:15: .*`profile: step` has no tracking_error"),
        ({"requirements.predicted_sag": 1}, "pd law alone"),
        ({"controller.type": "pd", "controller.kp": 5}, "controller.kd: is missing"),
        ({"move.via": "[0.5, 1]"}, r"\[\[0.5, 1\]\]"),
        ({"move.cycles": 1.5}, "whole number"),
        ({"move.reserve": "10 %"}, "time-optimal profile alone"),
        (
            {"plant.friction_model": "stick-slip", "simulation.integrator": "rk4"},
            "can't hold a joint",
        ),
    ],
)
def test_choices_that_do_not_go_together(verify, changes, cause):
    with pytest.raises(aw.InputError, match=cause):
        verify(changes)


def test_requirements_on_the_whole_arm(verify):
    limits = {"tool_error": "1 mm", "clearance": "10 mm", "peak_torque": None}
    unchecked = verify({"requirements": limits})
    assert unchecked.cases[0].failures == ("clearance",)
    assert "clearance is not checked" in unchecked.notices[0]
    limits |= {"tracking_error": None, "overshoot": None}
    move = {"from": "home", "to": [0, 0.3, -2.6, 0, -1.9, 0, 0.02], "duration": "fastest"}
    (case,) = verify(
        {"requirements": limits, "arm": "rover", "move": move, "controller.inertia": "full"}
    ).cases
    check = next(check for check in case.checks if check.requirement == "clearance")
    assert (check.joint, check.value) == (
        None,
        aw.load_arm("rover").clearance(case.run.q).distance.min(),
    )


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"plant.payload": 0.5}, "The model limits it"),
        (
            {
                "controller.type": "pd",
                "requirements.overshoot": None,
                "requirements.tracking_error": 0.012,
            },
            "Bandwidth limits it",
        ),
        ({"move.duration": 0.4}, "Torque limits it"),
        ({"controller.omega": 300}, "Stability limits it"),
    ],
)
def test_remedies_are_in_order_and_do_what_they_say(verify, changes, cause):
    (advice,) = advise(verify(changes))
    assert advice.cause.startswith(cause)
    assert [r.name.split()[-1] for r in advice.remedies] == [
        "model",
        "bandwidth",
        "observer",
        "requirement",
        "move",
    ]
    assert any(remedy.cures for remedy in advice.remedies)
    for remedy in advice.remedies:
        assert verify(changes | remedy.changes).passed == remedy.cures


def test_more_bandwidth_stops_at_a_third_of_the_resonance(verify):
    (advice,) = advise(verify(FLEXIBLE))
    assert "no room" in advice.remedies[1].outcome
