"""Each line of a study is moved in turn, and the error must lead back to it."""

import re

import pytest
from support.studies import STUDY, edited

from armwright.parsing import InputError
from armwright.parsing.yaml_file import parse_yaml
from armwright.verification.study import read_study

NESTED = (
    STUDY
    + """\
plant:
  armature: 0.1
  # A comment is no line to blame.

  flexibility:
    resonance: 40 Hz
    damping_ratio: 0.05
    encoder_side: motor
  payload: 0.1 kg
cases:
  - name: light
    set:
      move.via:
        - [0.3, 0.7]
        - [0.5, 1.0]
        - [0.8, 1.4]
      plant.payload: 0 kg
  - name: heavy
    expect_failure:
      - overshoot
      - tracking_error
"""
)
WIDE = re.sub(r"(?m)^ +", lambda found: 2 * found[0], NESTED).replace("- name", "-   name")


def error_of(write, text):
    with pytest.raises(InputError) as caught:
        read_study(write("study.yaml", text), {})
    return caught.value


def moved(text, number, margin):
    lines = text.splitlines()
    lines[number - 1] = margin + lines[number - 1].lstrip()
    return "\n".join(lines)


@pytest.mark.parametrize(("text", "shift"), [(NESTED, 1), (WIDE, -2)], ids=range(2))
def test_a_line_between_two_depths_is_named_with_a_depth_that_mends_it(write, text, shift):
    for number, line in enumerate(text.splitlines(), 1):
        depth = len(line) - len(line.lstrip())
        is_alone = line.strip() == "delay: 1 ms"  # Any depth will do for it.
        if line.strip()[:1] in ("", "#") or depth + shift < 0 or is_alone:
            continue
        error = error_of(write, moved(text, number, " " * (depth + shift)))
        assert "indent" in error.problem, str(error)
        assert error.line == number or f"the one on line {number}" in error.problem, str(error)
        assert re.search(f"by {depth} space|Remove its indentation|alike", error.fix), str(error)


@pytest.mark.parametrize(
    ("line", "margin", "message"),
    [
        ("title: A move", "  ", "too far (it starts with 2 spaces). Remove its indentation"),
        ("  to: [1.2, 1.8]", "    ", "too far (it starts with 4 spaces). Indent it by 2 spaces"),
        ("  from: [0, 0.5]", "    ", "too far (it starts with 4 spaces). Indent it by 2 spaces"),
        ("  to: [1.2, 1.8]", "", "this line is not indented. Indent it by 2 spaces"),
        ("  duration: 1 s", "\t", "the indentation of this line holds a tab"),
        ("  duration: 1 s", "  \t", "the indentation of this line holds a tab"),
        ("  duration: 1 s", "\xa0\xa0", "the indentation of this line holds a no-break"),
        ("  settle: 0.3 s", "\xa0\xa0", "the indentation of this line holds a no-break"),
        ("  settle: 0.3 s", "", "indent it by 2 spaces to put it under move"),
        ("  delay: 1 ms", "", "'delay' is not indented under 'loop', which is left empty"),
        ("controller:", "  ", "'controller' is indented too far, which puts it under move"),
        ("  payload: 0.1 kg", "    ", "too far, which puts it under plant.flexibility"),
        ("    encoder_side: motor", "  ", "by 4 spaces to put it under plant.flexibility"),
        ("      - tracking_error", "        ", "this item is indented further"),
        ("  - name: heavy", "    ", "too far (it starts with 4 spaces). Indent it by 2 spaces"),
    ],
)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_the_mistake_is_named_on_its_own_line(write, line, margin, message, ending):
    number = NESTED.splitlines().index(line) + 1
    error = error_of(write, moved(NESTED, number, margin).replace("\n", ending))
    assert error.line == number
    assert message in str(error)


def test_a_whole_section_that_is_indented_is_named(write):
    error = error_of(write, edited(STUDY, "loop:\n  delay", "  loop:\n    delay"))
    assert (error.line, error.problem) == (
        12,
        "'loop' is indented too far, which puts it under controller",
    )


def test_requirements_that_are_indented_into_tune_are_not_lost(write):
    tune = "tune:\n  controller.omega: {from: 10, to: 40}\n  requirements:"
    error = error_of(write, edited(STUDY, "requirements:", tune))
    assert error.problem == "'requirements' is indented too far, which puts it under tune"


def test_the_first_of_two_mistakes_is_named(write):
    assert error_of(write, moved(moved(STUDY, 6, "   "), 8, " ")).line == 6


@pytest.mark.parametrize(
    "change",
    [
        ("title: A move", "title: A move: the first"),
        ("from: [0, 0.5]", "from [0, 0.5]"),
        ("from: [0, 0.5]", "from: [0, 0.5"),
        ("duration: 1 s", "duration:1 s"),
        ("controller:", "controller"),
        ("controller:", "controler:"),
        ("delay: 1 ms", "delay:"),
        ("omega: 30 rad/s", "omega: 'fast"),
    ],
)
def test_another_mistake_is_not_blamed_on_indentation(write, change):
    assert (
        "indent" not in str(error_of(write, edited(STUDY, *change))).partition(".yaml")[2].lower()
    )


def test_text_over_several_lines_still_opens():
    text = "a: one\n  - two\nb:\n  - three\n    four\n  - |\n    x\n    - y\n"
    assert parse_yaml(text, "f").plain() == {"a": "one - two", "b": ["three four", "x\n- y\n"]}


@pytest.mark.parametrize(
    ("tail", "line", "fix"),
    [
        (
            "move:\n  from: [0, 0.5]\n  to:\n    shoulder: 0.2\n  duration: 1 s\n    settle: 0.1 s",
            8,
            "Indent it by 2 spaces in all.",
        ),
        (
            "move: {from: [0, 0.5], by: 0.1, duration: 1}\n"
            "cases:\n  - name: a\n  set:\n    plant.payload: 1 kg",
            6,
            "Indent it by 4 spaces in all, and move the lines under it with it. "
            "Or else remove the indentation of line 5.",
        ),
        (
            "cases:\n  - name: a\n    expect_failure:\n  - tracking_error",
            6,
            "Indent it by 6 spaces in all.",
        ),
    ],
    ids=range(3),
)
def test_only_repairs_that_give_a_study_are_offered(write, tail, line, fix):
    text = f"version: 1\narm: two-link\n{tail}\ncontroller: {{type: pd, omega: 20}}\n"
    error = error_of(write, text)
    assert (error.line, error.fix) == (line, fix)
