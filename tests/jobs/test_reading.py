"""Reading a study's job, and changing it and the obstacles by dotted key."""

from pathlib import Path

import numpy as np
import pytest

import armwright as aw
from armwright.parsing.yaml_file import parse_yaml
from armwright.verification.changes import apply_changes, study_changes
from armwright.verification.job_section import job_notices, read_job
from armwright.verification.joint_changes import entry_at
from armwright.verification.named_files import named_files

STUDY = """\
job:
  from: [0, 1]
  band: 2 mrad
  tool_band: 2 mm
  parts:
    Blank: {mass: 300 g, com: [0, 0, 40 mm], collision: [{type: sphere, radius: 20 mm}]}
  steps:
    - {to: {xyz: [0.4, 0.3, 0]}, duration: 1 s, band: 5 %}
    - {grasp: blank, settle: 0.2 s, touch: TABLE}
    - name: place
      by: {xyz: [0, -0.2, 0]}
      profile: line
      speed: 0.25 m/s
      tool_band: 0.5 mm
      requirements: {tool_final_error: 0.5 mm, tracking_error: 1 mrad}
    - {release: [blank], settle: 0.3 s}
obstacles:
  - {name: table, type: box, size: [1, 1, 0.05], xyz: [0, 0, -1]}
"""
MOVE = "move: {from: [0, 1], by: [1, 0], duration: 1 s}\n"


def changed(changes, text=STUDY):
    return apply_changes(parse_yaml(text, "study.yaml"), study_changes(changes))


def job_of(document, arm, folder=Path()):
    return read_job(document.child("job"), arm, folder, ["table"])


def test_a_job_is_read_with_its_defaults_and_its_own_spellings(two_link):
    job = job_of(changed({}), two_link).planned(two_link)
    first, grasp, place, release = job.steps
    assert [step.name for step in job.steps] == ["step 1", "step 2", "place", "step 4"]
    assert (grasp.grasp, grasp.touch, release.release) == (("Blank",), ("table",), ("Blank",))
    assert job.length == pytest.approx(1 + 0.2 + 1.875 * 0.2 / 0.25 + 0.3)
    assert (first.move.band, first.move.relative_band) == (None, 0.05)
    assert place.move.band.tolist() == [0.002, 0.002]
    assert [move.tool_band for move in job.moves] == [0.002, 0.002, 0.0005, 0.002]
    part = job.parts["Blank"]
    assert (part.mass, part.com[2], len(part.collision)) == (pytest.approx(0.3), 0.04, 1)
    assert np.allclose(two_link.pose(job.target)[:3, 3], [0.4, 0.1, 0], atol=1e-10)
    assert job_of(changed({"job.cycles": 0}), two_link).cycles == 1


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("[0.4, 0.3, 0]", "[0.8, 0, 0]", 8, "in step 1, .* 100 mm from it"),
        ("grasp: blank", "grasp: blnk", 9, "in step 2, .* Did you mean 'Blank'"),
        ("grasp: blank", "grasp: [blank, BLANK]", 9, "listed twice"),
        ("TABLE", "floor", 9, "no obstacle named 'floor'"),
        ("settle: 0.2 s", "duration: 0.2 s", 9, "no target.*`settle`"),
        ("settle: 0.2 s", "via: [[0, 1]]", 9, "`via` is given, but there is no target"),
        ("settle: 0.2 s", "band: 1 %", 9, "holds still"),
        ("tool_band: 0.5 mm", "from: [0, 1]", 14, "in step 'place', `from` belongs to the whole"),
        ("tool_band: 0.5 mm", "cycles: 2", 14, "job.cycles"),
        ("tool_band: 0.5 mm", "setle: 1", 14, "in step 'place', unknown key"),
        ("[0, -0.2, 0]", "[-0.8, -0.6, 0]", 11, "in step 'place', .* singularity"),
        ("{release: [blank],", "{name: Place,", 16, "already a step named"),
        ("{release: [blank], settle: 0.3 s}", "wait", 16, "in step 4, expected keys"),
        ("{mass: 300 g, com", "{com", 6, "mass: is missing"),
    ],
)
def test_a_mistake_names_its_step_and_its_line(two_link, old, new, line, words):
    with pytest.raises(aw.InputError, match=words) as caught:
        job_of(changed({}, STUDY.replace(old, new)), two_link)
    assert (caught.value.file, caught.value.line) == ("study.yaml", line)


@pytest.mark.parametrize(
    ("key", "line"),
    [
        ("job.steps[0].duration", 8),
        ("job.steps[2].speed", 13),
        ("job.steps[2].via[1]", 10),
        ("job.steps[2].by.xyz[1]", 11),
        ("job.steps.place.requirements", 15),
        ("job.steps[3]", 16),
        ("obstacles[0].xyz", 18),
    ],
)
def test_a_key_with_an_index_finds_its_line(key, line):
    assert entry_at(changed({}), key).place.line == line


def test_notices(two_link):
    assert not list(job_notices(changed({}).child("job"), two_link))
    changes = {"job.parts.spare": "{mass: 1}", "job.steps.4.by": "[90, 0]"}
    degrees, release, spare = job_notices(changed(changes).child("job"), two_link)
    assert "'90 deg'" in degrees
    assert release.startswith("study.yaml:16: job.steps[3].release: this step's release comes")
    assert "no step grasps 'spare'" in spare


def test_steps_that_handle_a_part_before_their_move_share_a_notice(two_link):
    changes = {"job.steps.2.by": "[0.1, 0]", "job.steps.4.by": "[0.1, 0]"}
    (notice,) = job_notices(changed(changes).child("job"), two_link)
    assert notice.startswith("study.yaml:9: job.steps[1].grasp: this step's grasp comes before")
    assert notice.endswith("at line 16")


@pytest.mark.parametrize("step", ["{name: x}", "{settle: 0 s, touch: table}"])
def test_a_step_that_does_nothing_gets_a_notice(two_link, step):
    text = STUDY.replace("{release: [blank], settle: 0.3 s}", step)
    (notice,) = job_notices(changed({}, text).child("job"), two_link)
    assert notice.startswith("study.yaml:16: job.steps[3]: this step does nothing")


def test_a_step_follows_a_recorded_path(two_link, write):
    path = write("path.csv", "time,shoulder,elbow\n0,0,1\n1,0.5,1.2\n2,1,1\n")
    text = "job: {from: [0, 1], steps: [{file: path.csv}, {by: [0.1, 0], duration: 1}]}"
    job = job_of(changed({}, text), two_link, path.parent).planned(two_link)
    assert (job.length, job.target.tolist()) == (3, [1.1, 1])


@pytest.mark.parametrize("step", ["place", "Place", "3", "step 3"])
def test_a_change_to_a_step_displaces_what_it_would_in_a_move(step):
    def keys_after(key, value):
        document = changed({f"job.steps.{step}.{key}": value})
        return set(entry_at(document, "job.steps[2]").value) - {"name", "tool_band", "requirements"}

    assert keys_after("duration", 2) == {"by", "profile", "duration"}
    assert keys_after("to.xyz", "[0.4, 0, 0]") == {"to", "profile", "speed"}
    assert keys_after("profile", "cubic") == {"by", "profile"}
    assert keys_after("file", "a.csv") == {"file"}


def test_a_change_to_a_step_that_is_removed_too_is_refused():
    with pytest.raises(aw.InputError, match=r"another change removes job\.steps\[1\]"):
        changed({"job.steps.2": "null", "job.steps.2.touch": "table"})


def test_a_mapping_keeps_the_other_keys_of_its_item(two_link):
    document = changed(
        {
            "job.parts.blank": "{mass: 2}",
            "job.steps.place": "{requirements: {tool_final_error: 1 mm}}",
            "job.steps.2": "null",
            "obstacles.table.xyz": [0, 0, -2],
            "obstacles.wall": "{type: plane}",
        }
    )
    job = job_of(document, two_link)
    assert (job.parts["Blank"].mass, len(job.parts["Blank"].collision), len(job.steps)) == (2, 1, 3)
    requirements = entry_at(document, "job.steps.place.requirements")
    assert str(requirements) == "{tool_final_error: 1 mm, tracking_error: 1 mrad}"
    assert str(document.child("obstacles")) == (
        "[{name: table, type: box, size: [1, 1, 0.05], xyz: [0, 0, -2]}, {name: wall, type: plane}]"
    )


def test_a_step_that_is_set_is_no_longer_varied():
    vary = "vary: {job.steps.place.speed: [1, 2], job.steps.1.duration: [1, 2]}\n"
    assert list(changed({"job.steps.3.duration": 2}, STUDY + vary).child("vary").value) == [
        "job.steps.1.duration"
    ]


def test_a_whole_job_and_a_whole_move_displace_each_other():
    assert not changed({"move": "{from: 0, to: 1, duration: 1}"}).child("job")
    text = MOVE + "vary: {move.duration: [1, 2]}"
    document = changed({"job": "{from: 0, steps: [{settle: 1}]}"}, text)
    assert (document.child("move").value, document.child("vary").value) == (None, {})
    document = changed({"move.to.xyz": "[0.5, 0, 0]", "move.speed": 1}, MOVE)
    assert list(document.child("move").value) == ["from", "to", "speed"]


@pytest.mark.parametrize(
    ("changes", "text", "words"),
    [
        ({"move.duration": 1}, STUDY, "Write job.steps.STEP.duration"),
        ({"job.cycles": 2}, MOVE, "has a move and no job"),
        ({"job.steps.plase.settle": 1}, STUDY, "Did you mean 'place'"),
        ({"job.steps.0.settle": 1}, STUDY, "counts from 1"),
        ({"job.steps.3.settle": 1, "job.steps.place.settle": 2}, STUDY, "set twice"),
        ({"job.parts.blnk.mass": 1}, STUDY, "Did you mean 'Blank'"),
        ({"job.steps.3": 1}, STUDY, "Give a mapping"),
        ({"obstacles.tabel.xyz": 0}, STUDY, "Did you mean 'table'"),
    ],
)
def test_a_change_that_has_no_place_is_refused(changes, text, words):
    with pytest.raises(aw.InputError, match=words):
        changed(changes, text)


def test_the_files_of_steps_and_obstacles_are_known(write):
    files = [write(name, "") for name in ("a.csv", "b.stl", "c.csv", "d.stl")]
    text = """
job: {steps: [{file: a.csv}]}
obstacles: [{file: b.stl}]
tune: {job.steps.2.file: [c.csv]}
cases: [{set: {obstacles.table: {file: d.stl}}}]
"""
    assert list(named_files(parse_yaml(text, "study.yaml"), files[0].parent)) == files
