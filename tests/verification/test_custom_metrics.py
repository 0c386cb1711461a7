"""A user's metric in a study is required, varied, tuned and reported like any other."""

import inspect
import json
from xml.etree import ElementTree

import numpy as np
import pytest
from support.metrics import Effort, effort_of
from support.references import close
from support.studies import STUDY, edited, run

import armwright as aw

EFFORT = inspect.getsource(Effort)
BASE = STUDY[: STUDY.index("requirements:")] + "metrics: {effort: effort.py:Effort}\n"


@pytest.fixture
def study(write):
    def study(rest, code=EFFORT):
        write("effort.py", code)
        return write("study.yaml", BASE + rest)

    return study


def test_it_is_required_and_reported(study, tmp_path):
    path = study("requirements: {effort: [20 Nms, 100 N cm s]}")
    (case,) = aw.verify(path).cases
    assert case.run.notices == ()
    close([check.value for check in case.checks], effort_of(case.run))
    assert [(check.limit, check.passed) for check in case.checks] == [(20, True), (1, False)]

    done = run(
        "verify", path, "--junit", tmp_path / "junit.xml", "--report", tmp_path / "study.html"
    )
    assert done.exit_code == 1
    assert "1 N m s" in done.stdout
    report = (tmp_path / "study.html").read_text("utf-8")
    for words in ("integral of each joint&#39;s absolute torque", "effort.py:Effort", "≤ 1 N m s"):
        assert words in report
    failed = ElementTree.parse(tmp_path / "junit.xml").findall(".//testcase[failure]")
    assert [test.get("name") for test in failed] == ["effort[elbow]"]
    printed = json.loads(run("verify", path, "--json", "--no-report").stdout)
    close(printed["cases"][0]["metrics"]["effort"], effort_of(case.run))


def test_it_is_shown_even_if_nothing_requires_it(study, tmp_path):
    result = aw.verify(study(""))
    result.write_report(tmp_path / "report.html")
    shown = f"{effort_of(result.cases[0].run)[0]:.3g} N m s"
    assert shown in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize("is_compiled", [True, False])
@pytest.mark.slow
def test_a_campaign_finds_its_worst_case(study, is_compiled):
    code = (
        EFFORT
        if is_compiled
        else edited(EFFORT, "self.period\n\n", "self.period * bool(sample.t >= 0)\n\n")
    )
    rest = "requirements: {effort: {shoulder: 13 Nms}}\nvary: {plant.payload: {from: 0, to: 0.5}}"
    path = study(rest, code)
    short = {"samples": 8, "loop.rate": "250 Hz", "loop.delay": 0, "controller.omega": "15 rad/s"}
    result = aw.verify(path, short)
    assert any("computed from each run's trace" in each for each in result.notices) != is_compiled
    assert result.cases[0].passed
    assert 0 < result.campaign.failed < result.campaign.runs
    worst = result.campaign.worst["effort"]
    assert worst.set["plant.payload"] == 0.5
    close(worst.check.value, effort_of(worst.result.run)[0])


def test_tune_finds_a_design_that_meets_it_and_the_tuned_study_runs_elsewhere(study, tmp_path):
    """The effort is mostly the weight that is held up, so it grows with the move's duration."""
    path = study(
        "requirements: {effort: {shoulder: 20 Nms}}\ntune: {move.duration: {from: 1 s, to: 3 s}}"
    )
    slow = {"move.duration": "2 s"}
    assert not aw.verify(path, slow).passed
    (tmp_path / "elsewhere").mkdir()
    tuned = tmp_path / "elsewhere" / "tuned.yaml"
    assert run("tune", path, "--out", tuned).exit_code == 0
    (case,) = aw.verify(tuned).cases
    assert case.passed
    assert effort_of(case.run)[0] <= 20


def own(unit, value, more=""):
    members = f"unit = {unit!r}\n    {more}"
    code = edited(EFFORT, 'unit = "N m s"', members, "return state\n", f"return {value}\n")
    return code + "\nimport numpy as np\n"


@pytest.mark.parametrize(
    ("unit", "typed", "limit"),
    [
        ("N m s", "5", 5),
        ("J", "5", 5),
        ("kW", "5 kW", 5),
        ("A² s", "5 A^2 s", 5),
        ("mm", "0.5 cm", 5),
        ("%", "5 %", 5),
        ("", "5", 5),
        ("s", "5000 ms", 5),
        ("m", "5000 mm", 5),
        ("fraction", "500 %", 5),
        ("J", "-5 J", -5),
    ],
)
def test_a_limit_is_read_in_the_metrics_own_unit(study, unit, typed, limit):
    path = study(f"requirements: {{effort: {typed}}}", own(unit, "4.0"))
    (check,) = aw.verify(path).cases[0].checks
    assert (check.joint, check.value, check.passed) == (None, 4, limit > 4)
    close(check.limit, limit)


def test_a_lower_bound_fails_below_its_limit_and_no_value_never_passes(study):
    rest = "requirements: {effort: 5 J}"
    code = own("J", "np.stack([6 + 0 * state[0], 4 + 0 * state[1]])", "at_least = True")
    assert [check.passed for check in aw.verify(study(rest, code)).cases[0].checks] == [True, False]
    assert not aw.verify(study(rest, own("J", "np.nan * state"))).passed
    assert not aw.verify(study(rest, own("J", "np.inf + state", "at_least = True"))).passed


def test_a_case_that_cant_have_it_goes_without_unless_it_is_required(study):
    why_not = "why_not = staticmethod(lambda context: context.move.profile == 'step' and 'a step')"
    cases = "cases: [{name: smooth}, {name: jump, set: {move.profile: step}}]\n"
    code = own("J", "state", why_not)
    smooth, jump = aw.verify(study(cases, code)).cases
    assert "effort" in smooth.metrics
    assert "effort" not in jump.metrics
    with pytest.raises(aw.InputError, match="a step"):
        aw.verify(study(cases + "requirements: {effort: 50 J}", code))


@pytest.mark.parametrize(
    ("changes", "code", "key", "words"),
    [
        ({"requirements.effort": "5"}, own("mm", "state"), "effort", "as in '5 mm'"),
        ({"requirements.effort": "5"}, own("kW", "state"), "effort", "as in '5 kW'"),
        ({"requirements.effort": "20"}, own("fraction", "state"), "effort", "as in '20 %'"),
        ({"requirements.effort": "5 kg"}, EFFORT, "effort", "not a value in N m s"),
        ({"requirements.efort": "5"}, EFFORT, "efort", "effort"),
        ({"metrics.effort": "5 Nms"}, EFFORT, "effort", "goes under `requirements`"),
        ({"metrics.effort": "absent.py:Effort"}, EFFORT, "effort", "absent.py"),
        ({"metrics.effort": "effort.py:Efort"}, EFFORT, "effort", "has no class"),
        ({"metrics.phase_margin": "effort.py:Effort"}, EFFORT, "phase_margin", "already a check"),
        ({"metrics.Stability": "effort.py:Effort"}, EFFORT, "Stability", "already a check"),
        ({}, edited(EFFORT, "def step", "def update"), "metrics.effort", "has no method step"),
        ({}, own("torque", "state[0]"), "metrics.effort", "depends on the joint"),
    ],
)
def test_a_mistake_is_refused_with_its_place(study, changes, code, key, words):
    with pytest.raises(aw.InputError) as caught:
        aw.verify(study("", code), changes)
    assert key in f"{caught.value.file} {caught.value.key}"
    assert words in str(caught.value)


def test_an_exception_is_reported_at_the_users_line(study):
    with pytest.raises(aw.InputError, match="metric's code") as caught:
        aw.verify(study("", edited(EFFORT, "sample.torque", "sample.torque[5]")))
    assert caught.value.file.endswith("effort.py")
    assert caught.value.line == 13


@pytest.mark.slow
def test_its_file_is_never_overwritten_and_its_text_stays_text(study, tmp_path):
    code = edited(own("<b>J", "state"), "The integral", "<script>alert(1)</script>")
    result = aw.verify(study("requirements: {effort: 1 <b>J}", code))
    with pytest.raises(aw.InputError):
        result.write_junit(tmp_path / "effort.py")
    assert (tmp_path / "effort.py").read_text() == code
    result.write_report(tmp_path / "report.html")
    report = (tmp_path / "report.html").read_text("utf-8")
    assert "<script>alert" not in report and "<b>J" not in report
    assert "&lt;b&gt;J" in report
    assert np.isfinite(result.cases[0].checks[0].value)
