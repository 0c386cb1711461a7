"""What a job's errors and advice say. Each fix that they give is followed."""

import shlex

import numpy as np
import pytest
from support.studies import edited

import armwright as aw
from armwright.verification.judged_study import study_of
from armwright.verification.remedies.advice import first_cure, hardware_lines
from armwright.verification.remedies.causes import find_cause
from armwright.verification.remedies.proposals import proposals
from armwright.verification.remedies.trials import Trials
from armwright.verification.report.tool_plots import tool_figures

HEAD = "version: 1\narm: two-link\ncontroller: {type: computed-torque, omega: 30, payload: known}\n"
# The tool starts on the table's top.
PICK = f"""{HEAD}\
requirements: {{obstacle_clearance: 10 mm}}
job:
  from: {{xyz: [0.55, -0.1, 0], near: [0, 1]}}
  parts: {{box: {{mass: 0.5 kg}}}}
  steps:
    - {{grasp: box, settle: 0.1}}
    - {{name: up, by: {{xyz: [0, 0.15, 0]}}, profile: line, duration: 1}}
obstacles:
  - {{name: table, type: box, size: [0.2, 0.05, 0.3], xyz: [0.6, -0.125, 0]}}
"""


def trials_of(result):
    return Trials(study_of(result), result.cases[0])


def options_in(line):
    typed = shlex.split(line[line.index("--set") :])
    return dict(each.split("=", 1) for each in typed[1::2])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("edits", "steps"),
    [
        ((), ["1"]),
        (
            ("    - {name: up", "    - {name: wait, settle: 0.1}\n    - {name: up"),
            ["1", "wait", "up"],
        ),
        (("10 mm", "60 mm"), ["1", "up"]),
        (("name: table", "name: 'a, b: c'"), ["1"]),
    ],
    ids=["a lift", "a wait", "more than a lift gives", "an odd name"],
)
def test_advice_at_a_grasp_leads_with_the_touch_that_works(write, edits, steps):
    path = write("job.yaml", edited(PICK, *edits))
    result = aw.verify(path)
    (line,) = hardware_lines(result.cases[0])
    assert line.startswith("It comes too close at a grasp")
    assert "to where it touches" in line and "only switches the check off" in line
    assert list(options_in(line)) == [f"job.steps.{step}.touch" for step in steps]
    assert aw.verify(path, options_in(line)).passed
    assert line.startswith(find_cause(trials_of(result)))
    first, *others = proposals(trials_of(result))
    assert line.endswith(first.why_none)
    assert "Another path" not in [other.name for other in others]


def test_a_limit_that_the_lift_rule_fails_is_not_blamed_on_the_path(write):
    path = write("job.yaml", edited(PICK, "10 mm", "60 mm", "0.1}", "0.1, touch: table}"))
    (line,) = hardware_lines(aw.verify(path).cases[0])
    assert line.startswith("The rule for lifting off limits it, and no path cures that")
    assert aw.verify(path, options_in(line)).passed


@pytest.mark.slow
def test_touch_is_not_advised_for_an_arm_that_drops_as_it_lifts(write):
    study = edited(PICK, "0.1}", "0.1, touch: table}", "known", "0", "0.5 kg", "1.5 kg")
    result = aw.verify(write("job.yaml", study))
    assert "collision" in result.cases[0].failures
    (line,) = hardware_lines(result.cases[0])
    assert line.startswith("The path is clear")
    assert "An intended contact" not in [each.name for each in proposals(trials_of(result))]


def test_no_option_is_given_by_a_number_that_a_removal_has_shifted(write):
    path = write("job.yaml", edited(PICK, "steps:\n", "steps:\n    - {settle: 0.1}\n"))
    result = aw.verify(path, {"job.steps.1": "null"})
    (line,) = hardware_lines(result.cases[0], result)
    assert "add `touch` to step 1" in line and "--set" not in line
    assert line.endswith(next(proposals(trials_of(result))).why_none)


def test_a_post_in_the_way_is_still_named_beside_a_missing_touch(write):
    post = "  - {name: post, type: sphere, radius: 10 mm, xyz: [0.565, 0.02, 0]}\n"
    contact, path = hardware_lines(aw.verify(write("job.yaml", PICK + post)).cases[0])
    assert options_in(contact) == {"job.steps.1.touch": "[table]"}
    assert path.startswith("The path must change") and "5 mm of 'post'" in path


def test_a_clearance_of_about_zero_is_not_offered(write):
    result = aw.verify(write("job.yaml", edited(PICK, "-0.125", "-0.12505")))
    assert result.cases[0].failures == ("obstacle_clearance",)
    assert first_cure(result, result.cases[0]) is None


def test_the_clearance_plot_shades_a_lift_and_explains_a_flat_top(write):
    drum = "  - {name: drum, type: sphere, radius: 0.33, ignore: [base, shoulder]}\n"
    study = edited(PICK, "0.1}", "0.1, touch: table}")
    _, figure = tool_figures(aw.verify(write("job.yaml", study)))
    _, lift = figure.panels[0][1]["layout"]["shapes"][:2]
    start, end = map(float, lift["path"][1:].split("V")[0].split(",0H"))
    s = end - start
    assert (start, 0.15 * (10 * s**3 - 15 * s**4 + 6 * s**5)) == pytest.approx(
        (0.1, 0.05), abs=1e-3
    )
    assert "Green" in figure.caption
    _, figure = tool_figures(aw.verify(write("drum.yaml", study + drum)))
    assert "not clipped at 70 mm" in figure.notes[-1] and "'drum'" in figure.notes[-1]


def test_overshoot_that_the_reference_has_is_blamed_on_the_reference(write):
    move = "move: {from: [0, 1], via: [[0.7, 1.1]], to: [0.5, 1.2], duration: 2}\n"
    result = aw.verify(write("move.yaml", HEAD + move + "requirements: {overshoot: 10 mrad}"))
    swing = 1000 * (np.max(result.cases[0].run.reference[:, 0]) - 0.5)
    words = f"the reference itself takes 'shoulder' {swing:.3g} mrad past its target"
    assert words in hardware_lines(result.cases[0])[0]
    assert words in find_cause(trials_of(result))


def test_overshoot_that_the_loop_makes_is_not(write):
    move = "move: {from: [0, 1], to: [0.01, 1], profile: step, settle: 0.5}\n"
    path = write("move.yaml", HEAD + move + "requirements: {overshoot: 1 mrad}")
    (case,) = aw.verify(path, {"controller.zeta": 0.2}).cases
    assert "overshoot" in case.failures and not hardware_lines(case)


@pytest.mark.parametrize(
    ("step", "rest", "words"),
    [
        ("{to: [1, 1]}", "", "in step 1, `duration` is missing"),
        ("{to: [1, 1], duration: 1, reserve: 0}", "", "in step 1, `reserve` goes with"),
        ("{to: [1, 1], duration: 1, via: [0, 1]}", "", "in step 1, `via` is a list of poses"),
        ("{to: [0.3, 1], duration: 1}", ", cycles: 2", "ends 0.3 rad from where it starts"),
        ("{name: j, to: [1, 1], profile: step, settle: 1}", "", "step 'j' has `profile: step`"),
        ("{to: {xyz: [0.7, 0, 0]}, profile: line, speed: 1}", "", "`duration` in place of any"),
        (f"{{name: {'n' * 201}, settle: 1}}", "", "201 characters. Keep to 200"),
        ("{settle: 1}", f", parts: {{{'n' * 201}: {{mass: 1}}}}", "201 characters. Keep to 200"),
    ],
    ids=["duration", "reserve", "via", "unit", "jump", "speed", "step's name", "part's name"],
)
def test_an_error_is_a_whole_sentence(write, step, rest, words):
    job = f"job: {{from: [0, 1], steps: [{step}]{rest}}}\n"
    with pytest.raises(aw.InputError, match=words) as caught:
        aw.verify(write("job.yaml", HEAD + job + "requirements: {tool_error: 1 mm}"))
    assert caught.value.line
