"""Advice on a failing case: causes that trials bear out, and remedies that replay and are safe."""

import shlex

import pytest
from support.studies import STUDY, edited, run, with_own_law

import armwright as aw
from armwright.simulation import Simulator
from armwright.verification.remedies import trials
from armwright.verification.remedies.advice import MOST_CASES, advise, cure_line, first_cure
from armwright.verification.remedies.symptoms import stands_still

OVER_LIMIT = """\
version: 1
arm: two-link
move: {from: [0, 0.5], by: {shoulder: 1}, duration: 0.4 s, settle: 0.5 s}
controller: {type: feedforward-pid, omega: 20}
requirements: {peak_torque: 80 %}
"""

STANDSTILL = """\
version: 1
arm: two-link
move: {from: [0, 0.5], by: [0, 0], duration: 1.5 s}
controller: {type: computed-torque, omega: 6, zeta: 0.1}
loop: {delay: 1 ms, velocity_filter: 0.5}
requirements: {phase_margin: 45 deg}
"""

MIXED_ARM = """\
version: 1
convention: standard
joints:
  - {name: turn, a: 0.3, mass: 2, com: [-0.1, 0, 0], max_velocity: 2, max_torque: 30}
  - {name: 'lift, z', type: prismatic, mass: 1, max_acceleration: 2, max_torque: 100}
"""

MIXED = """\
version: 1
arm: mixed.yaml
move: {from: [0, 0], to: [1, 0.2], duration: 1 s, settle: 0.3 s}
controller: {type: computed-torque, omega: 20}
"""


@pytest.fixture
def verify(write):
    write("mixed.yaml", MIXED_ARM)
    return lambda text, changes=None: aw.verify(write("study.yaml", text), changes)


@pytest.fixture
def simulations(monkeypatch):
    """A list that gains an item for each trial that is simulated."""
    made = []
    original = Simulator.run

    def counted(self):
        made.append(self)
        return original(self)

    monkeypatch.setattr(Simulator, "run", counted)
    return made


def remedies_of(result):
    return {remedy.name: remedy for remedy in advise(result)[0].remedies}


@pytest.mark.parametrize(
    ("requirements", "objection"),
    [
        ("{peak_torque: 80 %}", "on 'shoulder', whose limit is 40 N m"),
        ("{required_torque: 30}", "on 'shoulder', whose limit is 40 N m"),
        ("{saturation_time: 0}", "beyond its torque limit"),
        ("{torque_reserve: 10 %}", "too little to rely on"),
        ("{tracking_error: 1 mrad}", "on 'shoulder', whose limit is 40 N m"),
    ],
)
def test_no_requirement_is_loosened_to_accept_too_much_torque(verify, requirements, objection):
    result = verify(edited(OVER_LIMIT, "{peak_torque: 80 %}", requirements))
    looser = remedies_of(result)["A looser requirement"]
    assert (looser.changes, looser.cures) == ({}, False)
    assert objection in looser.outcome
    assert advise(result)[0].cause.startswith("Torque limits it")
    assert first_cure(result, result.cases[0]).name == "A slower move"


def test_a_looser_limit_stops_at_the_rating_and_leaves_other_joints_alone(verify):
    changes = {"move.duration": "0.48 s"}
    result = verify(OVER_LIMIT, changes)
    assert 40 / 1.1 < result.cases[0].metrics["peak_torque"][0] < 40
    looser = remedies_of(result)["A looser requirement"]
    (replayed,) = verify(OVER_LIMIT, changes | looser.changes).cases
    assert looser.cures and replayed.passed
    assert [check.limit for check in replayed.checks] == [40, 0.8 * 12]


@pytest.mark.parametrize(
    ("requirement", "limits"),
    [
        ("peak_velocity: [1 rad/s, 500 mm/s]", [2, 0.5]),
        ("peak_velocity: {revolute: 1 rad/s, prismatic: 500 mm/s}", [2, 0.5]),
        ("peak_velocity: {turn: 1 rad/s}", [2]),
        ("peak_acceleration: [360 deg/s^2, 1]", [6.2832, 1.27]),
    ],
)
def test_a_looser_limit_replays_on_joints_of_both_types(verify, requirement, limits):
    study = MIXED + f"requirements: {{{requirement}}}"
    cure = remedies_of(verify(study))["A looser requirement"]
    (replayed,) = verify(study, cure.changes).cases
    assert replayed.passed
    assert [check.limit for check in replayed.checks] == pytest.approx(limits, rel=0.01)


def test_a_remedy_that_passes_only_by_clipping_is_not_offered(verify):
    study = """\
version: 1
arm: two-link
move: {from: [0, 0.5], by: [0.2, 0], profile: step, settle: 1 s, band: 20 mrad}
controller: {type: computed-torque, omega: 9}
requirements: {settling_time: {shoulder: 0.3 s}}
"""
    remedy = remedies_of(verify(study))["More bandwidth"]
    assert (remedy.changes, remedy.cures) == ({}, False)
    assert "the case passes with controller.omega=" in remedy.outcome
    accepted = verify(study, {"requirements.saturation_time": "0.2 s"})
    assert remedies_of(accepted)["More bandwidth"].cures


def test_a_lightly_damped_loop_is_told_so_and_a_still_arm_is_not_slowed(verify):
    result = verify(STANDSTILL)
    (advice,) = advise(result)
    assert advice.cause.startswith("Damping limits it")
    assert [r.name for r in advice.remedies if "move" in r.name or not r.outcome] == []
    assert [r.name for r in advice.remedies if r.cures] == ["More damping"]
    assert verify(STANDSTILL, first_cure(result, result.cases[0]).changes).passed


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"controller.zeta": 1, "controller.omega": 200}, "crosses over too high for its lags"),
        ({"requirements.phase_margin": "179 deg"}, "No trial explains it"),
    ],
)
def test_lags_are_blamed_only_if_the_loop_is_sound_without_them(verify, changes, cause):
    (advice,) = advise(verify(STANDSTILL, changes))
    assert cause in advice.cause


def test_a_brief_motion_in_a_long_path_is_not_taken_for_standing_still():
    t = [0, 300.05, 300.06, 300.07, 300.1, 300.13, 300.14, 300.15, 600]
    assert stands_still(aw.Move.through(t, [[0.5]] * 9))
    assert not stands_still(aw.Move.through(t, [[0.5]] * 4 + [[0.6]] + [[0.5]] * 4))


def test_a_users_unstable_law_is_told_of_its_delay(write):
    result = aw.verify(with_own_law(write, "loop: {delay: 40 ms}"))
    assert "too much lag for this law" in advise(result)[0].cause
    assert first_cure(result, result.cases[0]).name == "Less delay"


def test_a_move_that_takes_too_long_is_made_faster_and_not_slower(verify):
    remedies = remedies_of(verify(STUDY, {"requirements.move_time": "0.9 s"}))
    assert list(remedies) == ["A faster move", "A looser requirement"]
    assert remedies["A faster move"].changes == {"move.duration": "0.9 s"}


def test_a_slower_move_raises_move_time_only_if_it_must(verify):
    for allowed, raised in (("2 s", None), ("0.4 s", "0.6 s")):
        result = verify(OVER_LIMIT, {"requirements.move_time": allowed})
        cure = first_cure(result, result.cases[0])
        assert cure.changes.get("requirements.move_time") == raised


def test_no_gain_is_offered_for_a_path_that_collides(verify):
    move = {"from": "home", "to": [0, 1.2, 0, 2.85, 0, 1.0, 0], "duration": "3 s"}
    changes = {"arm": "seven-axis", "move": move, "requirements.clearance": "5 mm"}
    (advice,) = advise(verify(MIXED, changes))
    assert advice.cause.startswith("The path limits it: the reference itself takes")
    assert [remedy.name for remedy in advice.remedies] == ["A looser requirement", "Another path"]
    assert not any(remedy.changes for remedy in advice.remedies)


def test_a_heavy_arm_is_not_passed_off_as_a_poor_model(verify):
    (advice,) = advise(verify(STUDY, {"plant.mass_scale": 2.2}))
    assert advice.cause.startswith("Torque limits it")
    assert not any("plant.mass_scale" in remedy.changes for remedy in advice.remedies)


def test_the_printed_options_replay_a_case_that_sets_the_key_itself(verify, tmp_path):
    cases = """cases:
  - {name: other, set: {controller.type: pd, requirements: null}}
  - {name: "it's: {soft}", set: {controller.omega: 10, requirements.overshoot: null}}"""
    changes = {"plant.payload": "0.1 kg"}
    result = verify(STUDY + cases, changes)
    cures = [remedy for remedy in advise(result)[0].remedies if remedy.cures]
    assert {"More bandwidth", "A looser requirement"} <= {remedy.name for remedy in cures}
    for remedy in cures:
        options = shlex.split(cure_line(remedy).partition(": ")[2])
        replay = run("verify", tmp_path / "study.yaml", "--no-report", *options)
        assert replay.exit_code == 0
        assert "it's: {soft}: passes" in replay.output
        assert "plant.payload=0.1 kg" in options


def test_a_cure_for_a_campaigns_worst_run_replays_that_run(verify):
    study = STUDY + "samples: 4\nvary: {plant.payload: {from: 0, to: 0.5 kg}}"
    result = verify(study)
    cure = first_cure(result, result.campaign.worst["tracking_error"].result)
    assert cure.edits == {"controller.payload": "known"}
    (replayed,) = verify(study, cure.changes).cases
    assert replayed.passed
    assert replayed._case.setup.plant.payload == 0.5


def test_a_waiver_does_not_cure_a_case_that_expects_the_fault(verify):
    cases = "waive: [reference]\ncases: [{name: fast, expect_failure: [reference]}]"
    result = verify(MIXED + cases, {"move.duration": "0.5 s"})
    assert trials.Trials(result._study, result.cases[0]).read({}).waived == ()


def test_the_first_cure_is_lazy_and_the_report_repeats_none_of_its_trials(verify, simulations):
    alone = verify(STUDY, {"plant.payload": 0.5})
    shared = verify(STUDY, {"plant.payload": 0.5})
    simulations.clear()
    advise(alone)
    every_trial = len(simulations)
    simulations.clear()
    assert first_cure(shared, shared.cases[0]).name == "A better model"
    assert len(simulations) == 1
    advise(shared)
    assert len(simulations) == every_trial > 1


@pytest.mark.parametrize("limit", ["MOST_STEPS", "SECONDS_FOR_A_CASE", "SECONDS_FOR_A_STUDY"])
def test_what_was_not_tried_neither_cures_nor_explains(verify, simulations, monkeypatch, limit):
    result = verify(STANDSTILL)
    simulations.clear()
    monkeypatch.setattr(trials, limit, 0)
    assert first_cure(result, result.cases[0]) is None
    assert advise(result)[0].cause.startswith("No cause is established")
    assert simulations == []


def test_only_the_first_failing_cases_get_a_cure(verify):
    cases = ", ".join(f"{{name: c{i}}}" for i in range(MOST_CASES + 1))
    result = verify(STUDY + f"cases: [{cases}]", {"plant.payload": 0.5})
    assert first_cure(result, result.cases[-2]) is not None
    assert first_cure(result, result.cases[-1]) is None


def test_tool_error_is_of_the_move_and_not_of_the_settling(verify):
    study = """\
version: 1
arm: two-link
move: {from: [0.9, 0.6], to: [0.2, 0.2], duration: 0.4 s, settle: 1.5 s}
controller: {type: computed-torque, omega: 6}
plant: {payload: 0.3 kg}
requirements: {tool_error: 50 mm}
"""
    (case,) = verify(study).cases
    arm = aw.load_arm("two-link")
    gap = arm.pose(case.run.q[-1])[:3, 3] - arm.pose([0.2, 0.2])[:3, 3]
    assert case.passed
    assert case.metrics["tool_error"] == pytest.approx(0.043, abs=1e-3)
    assert (gap @ gap) ** 0.5 == pytest.approx(0.106, abs=1e-3)


def test_a_change_to_the_true_arm_comes_last_and_is_named_as_one(verify):
    changes = {"plant.mass_scale": 1.2, "requirements.tracking_error": 0.005}
    result = verify(MIXED, changes)
    (advice,) = advise(result)
    assert "plant.mass_scale" not in first_cure(result, result.cases[0]).edits
    assert "when the true arm is given its model's masses" in advice.cause
    assert "when the true arm is given its model's masses" in cure_line(advice.remedies[0])


def test_the_least_duration_is_tried_if_longer_ones_can_not_be_run(verify, monkeypatch):
    result = verify(MIXED, {"move.duration": "0.5 s"})
    monkeypatch.setattr(trials, "MOST_STEPS", 1.3 / result.cases[0].run.step)
    assert first_cure(result, result.cases[0]).edits == {"move.duration": "0.9375 s"}
