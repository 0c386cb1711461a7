"""Each exercise's target: met by its solution, and by neither its starter nor a short cut."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support.gantry import painting_of
from support.studies import run

from armwright.examples.catalog import example_files
from armwright.lab import load_setup, paint
from armwright.lab.exercises import EXERCISES, exercise_of
from armwright.lab.plots import figures
from armwright.lab.program_setup import load_own_setup
from armwright.lab.setup import differing_keys
from armwright.lab.setup_comment import header_of
from armwright.lab.setup_writer import without_setup
from armwright.lab.targets import TargetCheck

FILES = {path.name: path for name in ("lab", "lab-solutions") for path in example_files(name)}
each_exercise = pytest.mark.parametrize("exercise", EXERCISES, ids=lambda exercise: exercise.name)


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def text_of(name):
    return FILES[name].read_text("utf-8")


def missed(painting):
    return [check.label for check in painting.target.checks if not check.is_met]


@pytest.mark.slow
@each_exercise
def test_the_solution_meets_the_target_that_the_starter_misses(exercise):
    solved, starter = paint(FILES[exercise.solution]), paint(FILES[exercise.starter])
    assert solved.target.is_met and solved.target.exercise == exercise.number
    assert starter.finished and missed(starter) and not starter.target.reason
    assert starter.levels.any() == exercise.paints
    assert not exercise.judge(replace(solved, finished=False)).is_met
    easier = replace(solved, setup=replace(solved.setup, payload=0.5))
    assert exercise.judge(easier).is_met == (not exercise.paints)


@each_exercise
def test_nothing_and_a_dot_meet_no_target(exercise):
    setup = exercise.load_setup()
    for ticks in (0, 40):
        painting = painting_of(setup, np.tile(setup.start, (ticks + 1, 1)))
        judgement = exercise.judge(painting)
        assert not judgement.is_met and not judgement.reason
        json.dumps(replace(painting, target=judgement).to_dict(), allow_nan=False)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "old", "new", "label"),
    [
        ("2-move-solved.mc", "gun_on();", "gun_on(); set_flow(0.01);", "coverage"),
        ("5-feedback.mc", "SPEED = 10", "SPEED = 1", "mean speed"),
        ("6-curved-solved.mc", "(cos(s / R) - 1)", "(cos(s / R) - 1) + 2", "stand-off error"),
        ("7-torque-solved.mc", "T = 1", "T = 2", "time, s"),
        ("7-torque-solved.mc", "LENGTH = 0.3", "LENGTH = 0.2", "miss at the ends, m"),
        (
            "7-torque.mc",
            "LENGTH * t / T",
            "LENGTH * t * t * (3 - 2 * t)",
            "power at any time, W",
        ),
    ],
)
def test_a_short_cut_misses_the_figure_that_guards_against_it(write, name, old, new, label):
    assert old in text_of(name)
    assert missed(paint(write("mine.mc", text_of(name).replace(old, new)))) == [label]


@each_exercise
def test_its_files_carry_its_set_up_and_the_starter_states_its_target(exercise):
    header = re.sub(r"\s*//\s*", " ", header_of(text_of(exercise.starter)))
    assert f"Target: {exercise.target}" in header
    names = [name for name in FILES if name.startswith(exercise.name) and ".yaml" not in name]
    assert {exercise.starter, exercise.solution} <= set(names)
    for name in names:
        assert (
            differing_keys(load_own_setup(text_of(name), FILES[name]), exercise.load_setup()) == []
        )
        assert exercise_of("renamed.mc", without_setup(text_of(name))) is exercise
        assert exercise_of(f"class/{name}") is exercise


def test_an_exercise_is_known_by_its_title_before_its_name():
    assert exercise_of("2-move copy.mc", text_of("6-curved.mc")).number == 6
    assert exercise_of("2-movement.mc", "int x; // 2. A polynomial move") is None
    assert [exercise.next for exercise in EXERCISES] == [*EXERCISES[1:], None]
    curved = load_setup(FILES["6-curved.yaml"])
    assert differing_keys(exercise_of("6-curved.mc").load_setup(), curved) == []


def test_a_header_that_mentions_an_earlier_exercise_is_still_its_own():
    own = "// 4. Painting with the inverse Jacobian\n"
    earlier = "// It builds on:\n// 2. A polynomial move\n"
    assert exercise_of("ann.mc", own + earlier).number == 4
    assert exercise_of("4-jacobian.mc", earlier + own).number == 4


def test_a_near_miss_is_not_shown_as_its_bound():
    assert TargetCheck("variation", 0.030004, most=0.03).text == "0.030004"
    assert TargetCheck("variation", 0.029996, most=0.03).text == "0.030"


@pytest.mark.slow
def test_the_command_says_whether_the_target_is_met_and_what_the_scores_mean(write):
    write("mine.mc", text_of("2-move-solved.mc"))
    done = run("paint", "mine.mc", "--report", "mine.html")
    for text in (done.stdout, Path("mine.html").read_text("utf-8")):
        assert "The target of exercise 2 is met." in text
        assert "the line between its ends. Lower is better." in text and "worst row" not in text
    done = run("paint", "mine.mc", "--set", "tick=0.01", "--json")
    target = json.loads(done.stdout)["target"]
    assert (done.exit_code, target["met"]) == (0, False) and "in tick" in target["summary"]


@pytest.mark.slow
def test_a_class_is_marked_in_each_exercises_own_set_up(write):
    write("ann.mc", text_of("7-torque-solved.mc"))
    write("bob.mc", text_of("7-torque.mc").replace("payload: 1 kg", "payload: 0"))
    done = run("paint", "ann.mc", "bob.mc", "--exercise-setups", "--json")
    ann, bob = json.loads(done.stdout)["programs"]
    assert ann["target"]["met"] and not ann["setup_notices"]
    assert not bob["target"]["met"] and "differs in payload" in bob["setup_notices"][0]


@pytest.mark.slow
def test_the_torque_starter_lifts_its_load_with_the_energy_that_it_takes():
    painting = paint(FILES["7-torque.mc"])
    q, turned = painting.q, abs(np.diff(painting.q, axis=0))
    heights = 0.4 * np.sin(q[:, 0]), 0.3 * np.sin(q.sum(axis=1))
    potential = 9.81 * ((3 / 2 + 2 + 1) * heights[0] + (2 / 2 + 1) * heights[1])
    friction = (turned * [1.0, 0.4] + turned**2 / 0.01 * [0.5, 0.2]).sum()
    work = painting.power[1:].sum() * 0.01
    assert work == pytest.approx(potential[-1] - potential[0] + friction, rel=0.01)
    assert {"Torque", "Power"} <= set(figures(painting))


def test_plots_are_ranged_on_the_sprayed_part_and_keep_the_approach():
    setup = EXERCISES[6].load_setup()
    q = setup.start + np.linspace(0, 0.1, 9001)[:, None]
    painting = painting_of(setup, q, np.where(np.arange(9001) > 1000, 7, np.nan))
    painting.torque[1:] = 2
    painting.torque[1:500] = 400
    painting.torque[5000:5001, 1] = -4
    plot = figures(painting)["Torque"]
    low, high = plot["layout"]["yaxis"]["range"]
    assert -6 < low < -4 and 2 < high < 4
    assert {400, -4} <= set(plot["data"][1]["y"])
    assert plot["layout"]["updatemenus"][0]["buttons"][0]["args"] == [{"yaxis.autorange": True}]


def test_a_check_allows_for_rounding_as_a_study_does_and_nan_never_meets_it():
    assert TargetCheck("time, s", 0.1 + 0.2, most=0.3).is_met
    assert not TargetCheck("time, s", 0.3 + 1e-9, most=0.3).is_met
    assert not TargetCheck("coverage", 0.95 - 1e-9, least=0.95).is_met
    assert not TargetCheck("coverage", float("nan"), least=0.95).is_met
