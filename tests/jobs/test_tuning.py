"""`tune` on jobs: what it chooses, and where it writes that."""

import pytest
from support.studies import edited

import armwright as aw
from armwright.verification.study import read_study
from armwright.verification.tuning.study_text import with_paths
from armwright.verification.tuning.tuned_text import tuned_text

JOB = """\
version: 1
arm: two-link
job:
  from: [0 deg, 30 deg]
  parts:
    box: {mass: 0.5 kg, com: [10 mm, 0, 0]}
  steps:
    - {grasp: box, settle: &pause 0.2 s}
    - speed: 0.2 m/s  # Along the line.
      name: Lift Out
      by: {xyz: [-0.05, 0.05, 0]}
      profile: line
    - &nudge {by: [0.1, 0], duration: 0.5 s}
    - *nudge
    - {<<: *nudge, name: last, settle: *pause}  # The end.
obstacles:
  - {name: post, type: sphere, radius: 10 mm, xyz: [0, -1, 0]}
controller: {type: computed-torque, omega: 30 rad/s, payload: known}
"""
SAGGING = """\
version: 1
arm: two-link
job:
  from: [0, 0]
  parts: {box: {mass: 0.5 kg}}
  steps:
    - {grasp: box, settle: 0.3 s}
    - {name: lift, to: [0.4, 0.4], duration: 0.3 s}
obstacles:
  - {name: floor, type: box, size: [0.2, 0.1, 0.2], xyz: [0.7, -0.07, 0]}
controller: {type: computed-torque, omega: 60 rad/s}
"""


def summary_of(setup):
    steps = [(move.profile, move.duration, move.settle, *move.target) for move in setup.moves]
    box = setup.job.parts["box"]
    return steps, box.mass, list(box.com), [each.shape.size for each in setup.obstacles]


@pytest.mark.parametrize(
    "values",
    [
        {"job.steps.lift_out.duration": "2 s"},
        {"job.steps.2.speed": "0.1 m/s", "job.steps.1.settle": "0.7 s"},
        {"job.steps.2.profile": "time-optimal"},
        {"job.steps.3.duration": "0.9 s"},
        {"job.steps[3].duration": "0.9 s"},
        {"job.steps.last.profile": "time-optimal"},
        {"job.steps.last.duration": "0.9 s", "job.steps.3": "null"},
        {"job.parts.box": "{mass: 0.2 kg}", "obstacles.post.radius": "20 mm"},
    ],
    ids=str,
)
def test_the_tuned_text_is_the_study_with_those_values_set(write, values):
    path = write("job.yaml", JOB)
    text = tuned_text(read_study(path, {}), values)
    tuned = read_study(write("tuned.yaml", text), {})
    assert summary_of(tuned.base.setup) == summary_of(read_study(path, values).base.setup)
    assert summary_of(tuned.base.setup) != summary_of(read_study(path, {}).base.setup)
    assert "# The end." in text


def test_a_steps_recording_and_an_obstacles_mesh_are_found_from_the_new_folder(write, tmp_path):
    write("path.csv", "")
    write("wall.stl", "")
    text = "job: {steps: [{file: path.csv}]}\nobstacles: [{file: wall.stl}]\n"
    text += "cases: [{set: {job.steps.1.file: path.csv}}]\n"
    moved = with_paths(text, tmp_path, tmp_path / "out")
    assert moved == text.replace("path.csv", '"../path.csv"').replace("wall.stl", '"../wall.stl"')


@pytest.mark.slow
def test_a_steps_duration_is_chosen_between_its_own_limit_and_the_cycle_time(write, tmp_path):
    study = edited(SAGGING, "name: lift,", "name: lift, requirements: {peak_velocity: 1.2},")
    study += "requirements: {cycle_time: 1.2 s}\n"
    study += "tune: {job.steps.lift.duration: [0.4 s, 0.8 s, 1.6 s]}\n"
    tuning = aw.tune(write("job.yaml", study))
    assert tuning.values == {"job.steps.lift.duration": "0.8 s"}
    tuning.save(tmp_path / "tuned.yaml")
    assert (tmp_path / "tuned.yaml").read_text() == edited(study, "n: 0.3 s", "n: 0.8 s")


def test_a_design_that_collides_is_never_chosen_though_no_requirement_minds(write):
    study = SAGGING + "requirements: {cycle_time: 5 s}\ntune: {controller.omega: [15, 60]}\n"
    path = write("job.yaml", study)
    assert aw.verify(path, {"controller.omega": 15}).cases[0].failures == ("collision",)
    tuning = aw.tune(path)
    assert tuning.passed and tuning.values == {"controller.omega": "60"}
    hopeless = aw.tune(write("soft.yaml", edited(study, "[15, 60]", "[12, 15]")))
    assert not hopeless.passed and hopeless.conflict == ("collision",)


@pytest.mark.slow
def test_a_step_is_the_same_by_its_name_and_by_its_number(write):
    study = SAGGING + "requirements: {peak_velocity: 1.2}\n"
    study += "tune: {job.steps.lift.duration: [0.4 s, 0.8 s]}\n"
    with pytest.raises(aw.InputError, match="under `vary` too"):
        aw.tune(write("both.yaml", study + "vary: {job.steps.2.duration: [1 s, 2 s]}"))
    hurried = "{set: {job.steps.2.duration: 0.4 s}, expect_failure: peak_velocity}"
    tuning = aw.tune(write("job.yaml", study + f"cases: [{{name: usual}}, {hurried}]"))
    assert tuning.passed and tuning.values == {"job.steps.lift.duration": "0.8 s"}
