"""What a report knows of its inputs, and which files a report may replace."""

import json
import math
import os
import pickle
import time

import pytest
from support.held_study import ARM, LAW, STUDY, count_runs, write_study
from support.sagging_job import write_sagging_job

import armwright
from armwright.app import provenance
from armwright.app.reports import Verdict, find_report, save_report
from armwright.app.verify.study_runs import StudyRuns
from armwright.app.workspace import Workspace
from armwright.files.input_record import InputFiles, digest_of
from armwright.files.reading import read_bytes
from armwright.parsing import InputError
from armwright.verification import verify

XACRO = """\
<robot name="one" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="$(find maker)/mass.xacro"/>
  <xacro:include filename="extra.xacro" optional="true"/>
  <link name="base"/>
  <link name="bar">
    <inertial><mass value="${mass}"/>
      <inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><geometry><mesh filename="parts/bar.obj"/></geometry></collision>
    <visual><geometry><mesh filename="package://tools/tip.obj"/></geometry></visual>
  </link>
  <joint name="turn" type="revolute"><parent link="base"/><child link="bar"/>
    <axis xyz="0 0 1"/><limit lower="-3" upper="3" effort="50" velocity="9"/></joint>
</robot>
"""
MANY_READS = """\
import threading
import numpy as np
import gains
try:
    import local_gains
except ImportError:
    pass
try:
    (HERE / "optional.txt").read_text()
except FileNotFoundError:
    pass
np.loadtxt(HERE / "table.txt")
(HERE.parents[1] / "outside.txt").read_text()
(HERE / "scratch.txt").write_text(str(time.time()))
(HERE / "scratch.txt").read_text()
reader = threading.Thread(target=lambda: (HERE / "threaded.txt").read_text())
reader.start()
reader.join()
import ctypes, pkgutil, subprocess, sys
pkgutil.get_data("gains", "packed.txt")
subprocess.run([sys.executable, "design.py"], cwd=HERE, check=True)
try:
    ctypes.CDLL(HERE / "native.so")
except OSError:
    pass
"""
INPUTS = {
    "study.yaml": (
        "version: 1\narm: arm.yaml\nmove: {file: path.csv}\ncontroller: {type: law.py:Spring}\n"
        "vary: {controller.type: [law.py:Spring, varied.py:Spring]}\nsamples: 2\n"
    ),
    "arm.yaml": "version: 1\nfrom: ../robot/one.xacro\n",
    "../robot/one.xacro": XACRO,
    "../robot/package.xml": "<package><name>maker</name></package>",
    "../robot/mass.xacro": (
        '<robot xmlns:xacro="http://www.ros.org/wiki/xacro">'
        '<xacro:property name="mass" value="1"/></robot>'
    ),
    "../robot/bar.obj": "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n",
    "path.csv": "t,turn\n0,0\n0.1,0.001\n0.2,0.002\n0.3,0.003\n0.4,0.003\n",
    "law.py": LAW + MANY_READS,
    "gains.py": "GAIN = 1\n",
    "table.txt": "1 2\n",
    "packed.txt": "1\n",
    "threaded.txt": "1\n",
    "design.py": "open('native.so', 'w').write('Built by the run.')\n",
    "native.so": "Built by the run.",
    "varied.py": LAW + '(HERE / "campaign.txt").read_text()\n',
    "campaign.txt": "1\n",
}
WOULD_BE_FOUND = [
    "../robot/extra.xacro",
    "../robot/parts/bar.obj",
    "gains/__init__.py",
    "local_gains.py",
    "optional.txt",
]


@pytest.fixture
def space(folder):
    write_study(folder)
    return Workspace(folder)


def wait_until(condition):
    end = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.02)


def run_to_the_end(runs, name):
    runs.start(name)
    wait_until(lambda: not runs.running)
    return runs.state(name)


def record(space, name, *others, kind="study"):
    """Write a file's report without the wait for a run."""
    with InputFiles().recording() as inputs:
        for file in (name, *others):
            read_bytes(space.folder / file, 10_000)
    made_from = provenance.provenance_of(space, name, inputs, time.time())
    save_report(space, kind, name, b"<p>Page</p>", Verdict(True, "Passed"), made_from)
    return find_report(space, kind, name)


@pytest.mark.slow
def test_every_file_that_a_run_read_or_missed_outdates_it(folder):
    own = folder / "studies"
    own.mkdir()
    for name, text in INPUTS.items():
        (own / name).parent.mkdir(exist_ok=True)
        (own / name).write_text(text)
    outside = folder.parent / "outside.txt"
    outside.write_text("1")
    runs = StudyRuns(Workspace(folder))
    state = run_to_the_end(runs, "studies/study.yaml")
    assert (state.failure, state.change) == (None, "")

    def change():
        return runs.state("studies/study.yaml").change

    for name, text in INPUTS.items():
        (own / name).write_text(text + "\n")
        assert change() == f"{name} has changed since this run"
        (own / name).unlink()
        assert change() == f"{name} has been deleted or renamed since this run"
        (own / name).write_text(text)
        assert change() == ""
    for name in WOULD_BE_FOUND:
        (own / name).parent.mkdir(exist_ok=True)
        (own / name).write_text("")
        assert change() == f"{name} has been added since this run"
        (own / name).unlink()
    (folder / "tools").mkdir()
    assert change() == "../tools has been added since this run"
    (folder / "tools").rmdir()
    (own / "scratch.txt").unlink()
    (own / "unrelated.py").write_text("")
    assert change() == ""
    outside.write_text("22")
    assert change() == f"{outside} has changed since this run"


@pytest.mark.slow
def test_a_file_changed_and_changed_back_during_a_run_outdates_it(space, folder):
    (folder / "hold").touch()
    runs = StudyRuns(space)
    runs.start("study.yaml")
    wait_until(lambda: count_runs(folder))
    with pytest.raises(InputError, match=r"study\.yaml is still running"):
        runs.start("other.yaml")
    (folder / "arm.yaml").write_text(ARM.replace("40 Nm", "4 Nm"))
    (folder / "arm.yaml").write_text(ARM)
    (folder / "hold").unlink()
    wait_until(lambda: not runs.running)
    assert runs.state("study.yaml").change == "arm.yaml was changed during this run"


@pytest.mark.slow
def test_a_run_that_dies_while_it_sends_its_report_leaves_the_earlier_one(space, folder):
    record(space, "study.yaml")
    before = (folder / "study.html").read_bytes()
    half_a_message = pickle.dumps(bytes(200))[:100]
    (folder / "law.py").write_text(
        "import os\n"
        "from armwright.processes.channel import Channel\n"
        "def die(channel, message):\n"
        "    sink = channel._outgoing\n"
        f"    sink.write({half_a_message!r}); sink.flush(); os._exit(9)\n"
        "Channel.send = die\n" + LAW
    )
    state = run_to_the_end(StudyRuns(space), "study.yaml")
    assert "status 9" in state.failure.message
    assert not state.was_stopped
    assert (folder / "study.html").read_bytes() == before


@pytest.mark.slow
def test_a_steps_path_and_an_obstacles_mesh_outdate_a_job_and_its_error(folder):
    study = write_sagging_job(folder)
    step = "    - {file: path.csv}\nobstacles:"
    study.write_text(study.read_text().partition("vary:")[0].replace("obstacles:", step))
    rows = [f"{k / 10},{math.pi / 6},{math.pi / 6 + 0.001 * k}\n" for k in range(5)]
    (folder / "path.csv").write_text("time,shoulder,elbow\n" + "".join(rows))
    runs = StudyRuns(Workspace(folder))
    run_to_the_end(runs, study.name)
    assert runs.state(study.name).change == ""
    for name in ("path.csv", "far.obj"):
        content = (folder / name).read_text()
        (folder / name).write_text(content + "\n")
        assert runs.state(study.name).change == f"{name} has changed since this run"
        (folder / name).write_text(content)

    (folder / "far.obj").rename(folder / "moved.obj")
    run_to_the_end(runs, study.name)
    line = runs.state(study.name).failure.line
    assert "far.obj" in study.read_text().splitlines()[line - 1]
    (folder / "moved.obj").rename(folder / "far.obj")
    assert runs.state(study.name).failure is None


def test_content_counts_and_the_time_of_change_does_not(space, folder):
    report = record(space, "study.yaml", "arm.yaml")
    arm = folder / "arm.yaml"
    os.utime(arm, (1e9, 1e9))
    assert report.change(space) == ""
    arm.write_text(ARM.replace("40 Nm", "04 Nm"))
    os.utime(arm, (1e9, 1e9))
    assert report.change(space) == "arm.yaml has changed since this run"


def test_an_unchanged_file_is_not_read_again(space, folder, monkeypatch):
    report = record(space, "study.yaml")
    os.utime(folder / "study.yaml", (1e9, 1e9))
    read = []
    monkeypatch.setattr(provenance, "digest_of", lambda path: read.append(path) or digest_of(path))
    assert [report.change(space) for _ in range(5)] == [""] * 5
    assert read == [folder / "study.yaml"]


def test_a_link_that_comes_to_lead_elsewhere_outdates_a_report(space, folder):
    (folder / "chosen.yaml").symlink_to("arm.yaml")
    report = record(space, "study.yaml", "arm.yaml", "chosen.yaml")
    (folder / "chosen.yaml").unlink()
    (folder / "chosen.yaml").symlink_to("law.py")
    assert report.change(space) == "chosen.yaml has changed since this run"


def test_another_armwright_outdates_a_report(space, monkeypatch):
    report = record(space, "study.yaml")
    release = armwright.__version__
    monkeypatch.setattr(provenance, "_build", lambda: "other")
    assert "another build" in report.change(space)
    monkeypatch.setattr(armwright, "__version__", "99", raising=False)
    assert report.change(space) == f"this run was made by Armwright {release}"


def test_a_run_of_too_many_files_is_never_up_to_date(space, monkeypatch):
    monkeypatch.setattr(provenance, "MAX_INPUTS", 2)
    assert record(space, "study.yaml", "arm.yaml").change(space) == ""
    assert "too many" in record(space, "study.yaml", "arm.yaml", "law.py").change(space)


def test_a_report_replaces_no_file_but_its_own(space, folder):
    for name in ("study.yml", "arm-gate.yaml", "[a] & <b>.yaml"):
        (folder / name).write_text(STUDY)
    (folder / "study.html").write_text("My notes")
    for _ in range(2):
        assert record(space, "study.yaml").name == "study-2.html"
        assert record(space, "study.yml").name == "study-3.html"
        assert record(space, "arm.yaml", kind="gate").name == "arm-gate.html"
        assert record(space, "arm-gate.yaml").name == "arm-gate-2.html"
        assert record(space, "[a] & <b>.yaml").name == "[a] & <b>.html"
    assert (folder / "study.html").read_text() == "My notes"


@pytest.mark.parametrize(("old", "new"), [(b"Page", b"My remark"), (b'sion": 1', b'sion": 2')])
def test_a_report_that_was_edited_is_not_current_and_is_kept(space, folder, old, new):
    record(space, "study.yaml")
    edited = (folder / "study.html").read_bytes().replace(old, new)
    (folder / "study.html").write_bytes(edited)
    found = find_report(space, "study", "study.yaml")
    assert found.verdict is None
    assert "has been changed" in found.change(space)
    assert record(space, "study.yaml").name == "study-2.html"
    assert (folder / "study.html").read_bytes() == edited


@pytest.mark.slow
def test_a_report_of_the_command_line_is_its_studys_alone_and_never_current(space, folder):
    (folder / "a & b.yaml").write_text(STUDY)
    (folder / "a & b.yml").write_text(STUDY)
    record(space, "a & b.yaml")
    verify(folder / "a & b.yaml").write_report(folder / "a & b.html")
    assert "command line" in find_report(space, "study", "a & b.yaml").change(space)
    assert find_report(space, "study", "a & b.yml") is None
    assert record(space, "a & b.yml").name == "a & b-2.html"
    replaced = (folder / "a & b.html").read_bytes()
    assert record(space, "a & b.yaml").name == "a & b.html"
    assert space.versions.of("a & b.html")[-1].read() == replaced


def test_a_gate_report_without_the_later_keys_still_opens(space, folder):
    stored = {
        "version": 1,
        "file": "arm.yaml",
        "report": "arm-gate.html",
        "passed": True,
        "summary": "Passed",
        "notices": [],
        "release": armwright.__version__,
        "digests": {"arm.yaml": digest_of(folder / "arm.yaml")},
    }
    (folder / "arm-gate.html").write_text(f"<p>\n<!-- armwright-gate {json.dumps(stored)} -->\n")
    report = find_report(space, "gate", "arm.yaml")
    assert (report.verdict, report.change(space)) == (Verdict(True, "Passed"), "")
    (folder / "arm.yaml").write_text("")
    assert report.change(space) == "arm.yaml has changed since this run"
