import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.studies import LIMITED_ARM, STUDY, edited

import armwright as aw
from armwright.verification.study import read_study


@pytest.fixture
def verify(write):
    write("limited.yaml", LIMITED_ARM)
    return lambda text, changes=None: aw.verify(write("study.yaml", text), changes)


def test_margins_are_the_room_left_as_a_share_of_the_limit(verify):
    limits = {"torque_reserve": "50 %", "saturation_time": 0, "move_time": "1000 ms"}
    (case,) = verify(STUDY, {"requirements": limits}).cases
    checks = {(check.requirement, check.joint): check for check in case.checks}
    upper, lower = checks["peak_torque", "elbow"], checks["torque_reserve", "shoulder"]
    assert (upper.margin, upper.passed) == (pytest.approx(1 - upper.value / 12), True)
    assert (lower.margin, lower.passed) == (pytest.approx(lower.value / 0.5 - 1), False)
    for name in ("saturation_time", "move_time"):
        assert (checks[name, "elbow"].margin, checks[name, "elbow"].passed) == (0, True)
    assert case.failures == ("torque_reserve",)


def test_percentages_and_limits_for_some_joints(verify):
    changes = {"move.by": {"elbow": "-0.4"}, "requirements.overshoot": "1 %"}
    changes |= {"requirements.peak_torque": {"Elbow": "50 %"}, "requirements.tracking_error": None}
    (case,) = verify(STUDY, changes).cases
    assert [(c.requirement, c.joint, c.limit) for c in case.checks] == [
        ("overshoot", "shoulder", pytest.approx(0.004)),
        ("overshoot", "elbow", pytest.approx(0.004)),
        ("peak_torque", "elbow", 6),
    ]
    assert case.metrics["overshoot"][0] == abs(case.run.q[:, 0]).max() > 0


@pytest.mark.parametrize(
    ("changes", "expected", "as_expected"),
    [
        ("{plant.payload: 0.5}", "[tracking_error]", True),
        ("{plant.payload: 0.5}", "[]", False),
        ("{plant.payload: 0.5}", "[tracking_error, peak_torque]", False),
        ("{plant.payload: 0.5, requirements.peak_torque: 1}", "[tracking_error]", False),
        ("{}", "[tracking_error]", False),
        ("{arm: limited.yaml, plant.payload: 9}", "[range, stability]", True),
        (
            "{arm: limited.yaml, plant.payload: 9}",
            "[tracking_error, overshoot, peak_torque]",
            False,
        ),
    ],
)
def test_a_case_must_fail_exactly_what_it_expects(verify, changes, expected, as_expected):
    result = verify(f"{STUDY}cases:\n- {{set: {changes}, expect_failure: {expected}}}\n")
    assert (result.passed, result.cases[0].as_expected) == (as_expected, as_expected)


def test_a_fault_fails_a_case_whatever_its_requirements(verify):
    loose = STUDY[: STUDY.index("requirements")] + "requirements: {move_time: 2}\n"
    (case,) = verify(loose, {"controller.omega": 300}).cases
    assert case.failures == ("stability",)


def test_a_reference_beyond_the_arms_limits_fails_and_says_how_long_it_needs(verify):
    (case,) = verify(
        STUDY, {"arm": "limited.yaml", "move.from": "home", "move.duration": 0.7}
    ).cases
    assert "reference" in case.failures
    assert f"needs {1.875 * 1.2 / 3:g} s" in str(case.faults[-1])


def test_auto_picks_one_integrator_for_all_cases(verify):
    smooth = f"{STUDY}cases:\n- set: {{plant.friction_scale: 0.1}}\n"
    assert [case.run.integrator for case in verify(smooth).cases] == ["rk4"]
    assert [c.run.integrator for c in verify(smooth + "- name: b\n").cases] == ["implicit"] * 2


def test_a_cases_own_value_wins_over_set_with_a_notice(verify):
    result = verify(
        f"{STUDY}cases:\n- set: {{plant: {{payload: 0}}}}\n- name: b\n", {"plant.payload": 1}
    )
    assert [case.passed for case in result.cases] == [True, False]
    assert "keeps its own value" in result.notices[0]


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "---\n\n" + text.replace("\n", "  \n\n") + "...\n",
        lambda text: edited(
            text, "move:", "Move:", "feedforward-pid", "Feedforward PID", "_e", " E"
        ),
        lambda text: edited(
            text, "1 s", "1000ms", "[40 Nm, 12 Nm]", "{elbow: 12, shoulder: 40 N·m}"
        ),
    ],
)
def test_a_study_as_people_save_it_gives_the_same_result(verify, saved):
    assert verify(saved(STUDY)).to_dict() == verify(STUDY).to_dict()


LAW = """\
from helper import seen

class Law:
    def __init__(self, context, gain, reach, label, on):
        assert (gain.tolist(), reach, label, on) == ([300, 200], 0.005, "5 mm", True)
        self.gain, self.arm = gain, context.arm
    def initial_state(self, measured):
        return None
    def step(self, state, measured, reference):
        seen.append(measured.t)
        push = self.gain * (reference.q - measured.q) - 3 * measured.qd + len(seen) / 1000
        return push + self.arm.gravity_torque(measured.q), state
"""


@pytest.mark.slow
def test_a_law_in_a_file_gets_its_settings_in_si_and_fresh_globals_for_each_case(verify, write):
    write("laws/law.py", LAW)
    write("laws/helper.py", "seen = []")
    settings = "settings: {Gain: [300, 200], reach: 5 mm, label: '5 mm', on: true}"
    text = edited(STUDY, "feedforward-pid", "laws/law.py:Law", "omega: 30 rad/s", settings)
    result = verify(text + "cases: [{name: a}, {name: b}]")
    assert result.cases[0].checks == result.cases[1].checks
    assert all(math.isfinite(check.value) for check in result.cases[0].checks)
    assert "law.py:10: it keeps `seen`" in result.notices[0]
    with pytest.raises(aw.InputError, match="'off' could be text or a truth value"):
        verify(edited(text, "on: true", "on: off"))


DAMAGE = st.tuples(
    st.integers(0, len(STUDY)), st.integers(0, 6), st.text(" \n:-[]{},.0e%&*'#", max_size=3)
)


@given(st.lists(DAMAGE, min_size=1, max_size=3))
def test_a_damaged_study_is_read_or_refused_with_its_place(tmp_path_factory, damage):
    text, path = STUDY, tmp_path_factory.getbasetemp() / "damaged.yaml"
    for at, length, insert in damage:
        text = text[:at] + insert + text[at + length :]
    path.write_text(text)
    try:
        assert read_study(path, {}).cases
    except aw.InputError as error:
        assert (error.file, bool(error.line), bool(error.fix)) == (str(path), True, True)
