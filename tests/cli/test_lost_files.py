"""Nothing writes over a file that it read, and files that belong together are written together."""

import os
from pathlib import Path

import numpy as np
import pytest
from support.studies import STUDY, edited, run

import armwright as aw
from armwright.verification import write_example
from armwright.verification.study import read_study
from armwright.verification.tuning import tuner as tuning

TUNED = edited(STUDY, "two-link", "myarm.yaml") + "tune: {controller.omega: [20, 30]}\n"
MESH = "v 0 0 0\nv 0.1 0 0\nv 0 0.1 0\nv 0 0 0.1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"
XACRO = """<robot name="r" xmlns:xacro="http://www.ros.org/wiki/xacro">
<xacro:property name="size" value="${xacro.load_yaml('size.yaml')}"/>
<link name="base"/><xacro:include filename="part.urdf"/></robot>"""
PART = """<robot><link name="a"><inertial><mass value="${size['mass']}"/>
<inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/></inertial>
<collision><geometry><mesh filename="out_meshes/mesh0.obj"/></geometry></collision></link>
<joint name="j" type="continuous"><parent link="base"/><child link="a"/></joint></robot>"""
MJCF = """<mujoco><compiler meshdir="out_meshes"/><include file="part.xml"/></mujoco>"""
MJCF_PART = """<mujoco><asset><mesh name="m" file="mesh0.obj"/></asset>
<worldbody><body><joint name="j"/><geom type="mesh" mesh="m"/></body></worldbody></mujoco>"""
ARMS = {
    "arm.xacro": {"arm.xacro": XACRO, "part.urdf": PART, "size.yaml": "mass: 1"},
    "arm.xml": {"arm.xml": MJCF, "part.xml": MJCF_PART},
}


@pytest.fixture(autouse=True)
def folder(tmp_path, write, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("study.yaml", TUNED)
    write("myarm.yaml", "version: 1\nfrom: base.yaml\n")
    write("base.yaml", "version: 1\nfrom: two-link\n")


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().absolute().rglob("*")}


def assert_refused(write_to, *paths):
    before = contents()
    for path in paths:
        with pytest.raises(aw.InputError, match="Write to another"):
            write_to(path)
    assert contents() == before


def assert_command_refused(*arguments):
    before = contents()
    result = run(*arguments)
    assert (result.exit_code, "Write to another" in result.stderr) == (2, True)
    assert contents() == before


@pytest.mark.parametrize(
    "out", ["myarm.yaml", "base.yaml", "study.yaml", "a/../myarm.yaml", "soft.yaml", "hard.yaml"]
)
def test_tune_refuses_before_it_searches(monkeypatch, out):
    Path("a").mkdir()
    Path("soft.yaml").symlink_to("myarm.yaml")
    Path("hard.yaml").hardlink_to("myarm.yaml")
    monkeypatch.delattr(tuning, "explore")
    assert_command_refused("tune", "study.yaml", "--out", out)


def test_a_tuning_and_its_results_keep_their_inputs_from_another_folder(tmp_path, monkeypatch):
    found = aw.tune("study.yaml")
    Path("a").mkdir()
    monkeypatch.chdir("a")
    for write_to in (found.save, found.result.write_junit, found.result.cases[0].run.write_log):
        assert_refused(write_to, _linked(tmp_path / "base.yaml"), _linked(tmp_path / "study.yaml"))
    found.save("study.yaml")
    assert "omega" in Path("study.yaml").read_text()


def _linked(path, suffix=".txt"):
    link = Path(f"link-to-{Path(path).stem}{suffix}")
    if not link.exists():
        link.symlink_to(path)
    return link


def test_verify_writes_neither_file_if_one_is_refused():
    report = _linked("base.yaml", ".html")
    assert_command_refused("verify", "study.yaml", "--report", report, "--junit", "new.xml")


@pytest.mark.parametrize("name", ARMS)
def test_an_arms_includes_and_meshes_are_checksummed_and_kept(write, name):
    files = [write(*item) for item in (ARMS[name] | {"out_meshes/mesh0.obj": MESH}).items()]
    text = f"version: 1\narm: {name}\nmove: {{from: 0, to: 1, duration: 1}}\n"
    study = read_study(write("s.yaml", text + "controller: {type: pd, omega: 9}"), {})
    assert {path.resolve() for path in study.digests} == {*files, study.path}
    assert_refused(aw.load_arm(name).save, files[1])
    before = contents()
    assert run("convert", name, "out.xml").exit_code == 0
    assert before.items() <= contents().items()


def test_a_log_is_csv_and_replaces_no_input(write):
    write("path.csv", "time,q1,q2\n0,0,0.5\n1,0.2,0.6\n")
    moves = {"move": "{file: path.csv}"}
    result = aw.verify("study.yaml", moves).cases[0].run
    assert_refused(result.write_log, "path.csv")
    for name in ("x.mat", "x.NPZ", "x.csv.gz"):
        with pytest.raises(aw.InputError, match=r"Name it x\.csv\. "):
            result.write_log(name)
        assert not Path(name).exists()
    for name in ("x.csv", "x.txt", "x.log", "x.dat", "x", "run.0.5"):
        result.write_log(name)
        assert Path(name).read_text().startswith("time,q1,q2,tau1,tau2\n")


def test_a_fit_keeps_its_arm_and_its_logs():
    arm = aw.load_arm("myarm.yaml")
    move = aw.Move([0, 0.5], [1.2, 1.8], duration=1, cycles=1)
    result = aw.simulate(arm, move, aw.Controller(aw.FeedforwardPID, {"omega": 30}))
    for name in ("log.csv", "other.csv"):
        result.write_log(name)
    assert_refused(
        aw.identify(arm, "log.csv", "other.csv").save, "base.yaml", "log.csv", "other.csv"
    )
    out = _linked("log.csv", ".yaml")
    assert_command_refused("identify", "myarm.yaml", "log.csv", "--out", out)


def test_the_gate_keeps_its_files(write, monkeypatch):
    from armwright.runtime.gate import readiness_gate

    write("driver.py", "from wiring import Driver")
    methods = "connect = read = enable = write = close = print"
    write("wiring.py", f"class Driver:\n    def __init__(self, config): ...\n    {methods}")
    write("rover.yaml", "version: 1\nfrom: rover\n")
    text = "version: 1\narm: rover.yaml\nsafety: {unpowered: brake}\n"
    write("arm.yaml", text + "driver: {type: 'driver.py:Driver'}\n")
    monkeypatch.setattr(readiness_gate, "_findings", lambda rig, progress: {})
    monkeypatch.setattr(readiness_gate, "criteria_of", lambda config: {})
    monkeypatch.setattr("armwright.runtime.gate.report.render", lambda result: "a report")
    for config in ("arm.yaml", aw.runtime.load_config("arm.yaml")):
        result = aw.runtime.run_gate(config)
        for write_to in (result.write_report, result.write_junit):
            assert_refused(write_to, "arm.yaml", "rover.yaml", "driver.py", "wiring.py")
    assert_command_refused("gate", "arm.yaml", "--junit", "wiring.py")


def test_a_painting_keeps_its_program_and_its_set_up(write):
    write("lab.yaml", "version: 1\n")
    write("a.py", "pass\n")
    painting = aw.lab.paint("a.py", "lab.yaml")
    assert_refused(painting.write_png, "a.py", "lab.yaml")
    assert_refused(painting.write_report, "a.py")
    for option, suffix in (("--png", ".png"), ("--report", ".html"), ("--csv", ".csv")):
        assert_command_refused(
            "paint", "a.py", "--setup", "lab.yaml", option, _linked("lab.yaml", suffix)
        )


def test_a_loaded_model_keeps_its_file():
    aw.linear.Model([0, 1], np.eye(2), np.ones((2, 1))).save("model.npz")
    assert_refused(aw.linear.load_model("model.npz").permute([1, 0]).save, "model.npz")


def fail_on_second_call(monkeypatch, name):
    usual, calls = getattr(os, name), []

    def failing(*arguments):
        calls.append(arguments)
        if len(calls) == 2:
            raise OSError(28, "No space left on device")
        return usual(*arguments)

    monkeypatch.setattr(os, name, failing)


@pytest.mark.parametrize("failing", ["fsync", "replace"])
@pytest.mark.parametrize("is_new", [True, False])
def test_export_writes_both_files_or_neither(monkeypatch, failing, is_new):
    aw.export_c("study.yaml", "other" if is_new else "c")  # This fills the cache of kernels too.
    before = contents()
    fail_on_second_call(monkeypatch, failing)
    with pytest.raises(aw.InputError, match="No space left"):
        aw.export_c("study.yaml", "c", {"title": "Changed"})
    assert contents() == before


def test_export_writes_no_header_if_a_folder_has_the_sources_name():
    Path("c/study.c").mkdir(parents=True)
    assert run("export", "study.yaml", "--c", "c").exit_code == 2
    assert not Path("c/study.h").exists()


def test_an_example_and_a_converted_arm_come_whole_or_not_at_all(write, monkeypatch):
    for item in (ARMS["arm.xml"] | {"out_meshes/mesh0.obj": MESH}).items():
        write(*item)
    arm, before = aw.load_arm("arm.xml"), contents()
    for action in (lambda: write_example("own-law"), lambda: arm.save("new.urdf")):
        with monkeypatch.context() as patch, pytest.raises(aw.InputError, match="No space left"):
            fail_on_second_call(patch, "replace")
            action()
        assert contents() == before
