"""The Paint page's runs and set-ups, without a browser."""

import json

import pytest
from support.painting import counting, pixels, stroke

from armwright.app.paint import run_history
from armwright.app.paint.open_program import LAB_FILE, OpenProgram, Origin
from armwright.app.paint.paint_session import MAX_LIVE_RUNS, PaintSession
from armwright.app.paint.run_history import RunHistory
from armwright.app.workspace import Workspace
from armwright.parsing import InputError

ARM = "version: 1\nconvention: standard\njoints: [{a: 30}, {a: 20}, {a: 9}]\n"


@pytest.fixture
def space(folder):
    return Workspace(folder)


@pytest.fixture
def paint_session(space):
    paint_session = PaintSession(space)
    paint_session.speed = 1e9
    yield paint_session
    paint_session.stop()


def opened(space, name, text):
    space.write(name, text)
    return OpenProgram(space, name)


def finished(paint_session, program):
    run = paint_session.start(program.source())
    run.resume()
    run.wait()
    return run


def test_a_change_never_spoils_a_sound_set_up_and_a_spoilt_one_is_mended_key_by_key(space, folder):
    program = opened(space, "mine.mc", counting("tick"))
    file = folder / LAB_FILE
    program.change({"tick": 0.04})
    assert program.setup.tick == 0.04

    sound = "version: 1\ntick:   0.02  # Mine.\n"
    file.write_text(sound)
    with pytest.raises(InputError, match=r"^lab\.yaml: tick: is 5 s"):
        program.change({"tick": 5})
    assert (file.read_text(), program.setup.tick) == (sound, 0.02)

    file.write_text("version: 1\ntick: 5\ncanvas: {shape: round}\n")
    program.change({"tick": 0.1})
    assert "round" in program.problem
    program.change({"canvas.shape": "flat"})
    assert (program.problem, program.setup.tick) == ("", 0.1)


def test_a_refused_change_leaves_a_programs_own_set_up_as_it_was(space):
    text = "// setup: {tick: 0.02}\n" + counting("tick")
    program = opened(space, "mine.mc", text)
    with pytest.raises(InputError, match="tick"):
        program.change({"tick": 5})
    assert space.read("mine.mc") == text
    assert not space.has(LAB_FILE)


def test_a_program_in_a_folder_finds_the_arm_that_it_took_from_lab_yaml(space):
    space.write("own.yaml", ARM)
    space.write(LAB_FILE, "version: 1\narm: own.yaml\n")
    program = opened(space, "week 1/mine.py", "print(1)\n")
    program.take_lab_setup()
    assert (program.origin, program.problem, len(program.setup.start)) == (Origin.PROGRAM, "", 3)

    source = program.source()
    space.write("own.yaml", ARM.replace("30", "31.5"))
    program.follow()
    assert not program.is_source_of(source)


def test_a_set_up_is_sound_again_once_its_missing_arm_is_there(space):
    program = opened(space, "mine.mc", "// setup: {arm: own.yaml}\n")
    assert "own.yaml" in program.problem
    space.write("own.yaml", ARM)
    assert len(program.source().setup.start) == 3
    assert program.problem == ""


@pytest.mark.slow
def test_every_run_is_kept_without_a_page_however_it_ends(space, paint_session):
    run = finished(paint_session, opened(space, "line.mc", stroke()))
    finished(paint_session, opened(space, "wrong.mc", "int main() { gun_of(); }"))
    for count in range(MAX_LIVE_RUNS + 1):
        paint_session.start(opened(space, f"{count}.mc", counting("tick")).source())
    paint_session.start(OpenProgram(space, "4.mc").source())
    paint_session.reset("4.mc")
    paint_session.stop()

    history = RunHistory(space)
    runs = history.read_all()
    assert [run.outcome for run in runs.values()] == ["finished", "failed", *["stopped"] * 6]
    assert runs[1].code == stroke() and "gun_of" in runs[2].error
    assert (pixels(history.picture(1)) == run.session.painting().image()).all()
    assert list(history.figures(1)) == ["Tip trace", "Tip speed"]


def test_the_oldest_runs_make_room_and_damaged_ones_are_left_out(space, paint_session, monkeypatch):
    monkeypatch.setattr(run_history, "MAX_RUNS", 7)
    finished(paint_session, opened(space, "mine.mc", counting("tick")))
    history = paint_session.history
    [run] = history.read_all().values()
    for _ in range(8):
        history.add(run, b"picture", {})
    folder = space.store_path("runs")
    assert list(history.read_all()) == [3, 4, 5, 6, 7, 8, 9]
    assert len(list(folder.iterdir())) == 3 * 7

    sound = json.loads((folder / "3.json").read_text())
    (folder / "4.json").write_bytes(b"\xff\x00")
    (folder / "5.json").write_text(json.dumps(sound | {"version": 2}))
    (folder / "6.json").write_text(json.dumps(sound | {"scores": [{"key": 1}]}))
    (folder / "7.json").write_text(json.dumps(sound | {"ended": "0001-01-01T00:00:00+14:00"}))
    (folder / "8.plots.json").write_text("[" * 100_000)
    history.remove(9)
    assert list(history.read_all()) == [3, 8]
    assert history.figures(8) == {}
    assert history.add(run, b"picture", {}) == 10


def test_a_run_that_cannot_be_kept_says_why(space, paint_session):
    space.store_path("runs").write_text("A file is in the folder's place.")
    run = finished(paint_session, opened(space, "mine.mc", counting("tick")))
    assert run.state == "finished" and run.number is None
    assert "can't be written" in str(run.storage_error)
    assert paint_session.history.read_all() == {}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "name", "before"),
    [
        ("import parts.helper", "parts/helper.py", "GAIN = (\n"),
        ("import helper", "helper.py", None),
        ("print(open(__file__.replace('mine.py', 'gain.txt')).read())", "gain.txt", "1"),
    ],
)
def test_a_run_follows_what_its_program_read_or_looked_for(
    space, paint_session, code, name, before
):
    if before:
        space.write(name, before)
    run = finished(paint_session, opened(space, "mine.py", code))
    space.write("other.py", "GAIN = 2\n")
    assert not run.has_changed_inputs()
    space.write(name, "GAIN = 2\n")
    assert run.has_changed_inputs()


def test_a_set_up_follows_a_file_that_its_arm_includes(space):
    link = '<body pos="{} 0 0"><joint/><geom size="1"/></body>'
    body = f"<mujoco><worldbody>{link}</worldbody></mujoco>"
    space.write("part.xml", body.format(1))
    space.write("own.xml", '<mujoco><include file="part.xml"/></mujoco>')
    program = opened(space, "mine.mc", "// setup: {arm: own.xml}\n")
    source = program.source()
    space.write("part.xml", body.format(25))
    setup = program.source().setup
    assert not program.is_source_of(source)
    assert setup.arm.pose(setup.start)[0, 3] == 25


def test_a_run_ends_and_is_kept_once_its_program_is_gone(space, paint_session):
    gone = paint_session.start(opened(space, "gone.mc", counting("tick")).source())
    other = paint_session.start(opened(space, "other.mc", counting("tick")).source())
    space.path("gone.mc").unlink()
    paint_session.reset_missing()
    assert paint_session.run_of("gone.mc") is None and other.is_active
    gone.wait()
    assert paint_session.history.read_all()[gone.number].outcome == "stopped"
