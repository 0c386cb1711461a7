import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support.studies import LIMITED_ARM, STUDY, edited, run

import armwright as aw
from armwright.examples.catalog import examples


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, write):
    monkeypatch.chdir(tmp_path)
    write("study.yaml", STUDY)
    write("limited.yaml", LIMITED_ARM)
    write("law.py", "class Law:\n    def step(self):\n        return (\n")


def test_a_pass_prints_the_matrix_and_writes_the_report_here(write):
    result = run("verify", write("elsewhere/other.yaml", STUDY))
    assert result.exit_code == 0
    assert "<= 5 mrad" in result.stdout
    assert "\nPASS" in result.stdout
    assert "Hardware test plan" in Path("other.html").read_text("utf-8")


def test_json_is_all_that_is_printed_and_equals_the_python_result():
    result = run("verify", "study.yaml", "--json", "--no-report", "--set", "plant.payload=500 g")
    data = json.loads(result.stdout)
    assert (result.exit_code, data["version"], data["passed"]) == (1, 1, False)
    assert data == aw.verify("study.yaml", {"plant.payload": 0.5}, jobs=1).to_dict()
    assert list(data["cases"][0]["checks"][0]) == [
        "requirement",
        "joint",
        "value",
        "limit",
        "margin",
        "passed",
        "step",
    ]
    assert not Path("study.html").exists()


def test_a_run_that_diverges_fails_with_its_reason_and_null_metrics(write):
    write(
        "free.yaml",
        edited(LIMITED_ARM, ", range: [-1, 1.5]", "", ", range: [0, 2], max_torque: 12", ""),
    )
    arguments = ["verify", "study.yaml", "--set", "arm=free.yaml", "--set", "controller.omega=3000"]
    (case,) = json.loads(run(*arguments, "--json").stdout)["cases"]
    assert case["metrics"]["overshoot"] == [None, None]
    assert not any(check["passed"] for check in case["checks"])
    result = run(*arguments)
    assert (result.exit_code, "the run diverged" in result.stdout) == (1, True)


def test_junit_fails_exactly_the_surprises(write):
    cases = """cases:
- {name: "a <b> \\x01 & [red]", set: {plant.payload: 0.5}, expect_failure: [tracking_error]}
- {name: unmet, expect_failure: [overshoot]}
- {name: weak, set: {requirements.peak_torque: [40, 1]}}
"""
    result = run("verify", write("s.yaml", STUDY + cases), "--junit", "out.xml", "--no-report")
    root = ElementTree.parse("out.xml").getroot()
    failed = [(t.get("classname"), t.get("name")) for t in root.iterfind(".//testcase[failure]")]
    assert failed == [
        ("unmet", "overshoot[shoulder]"),
        ("unmet", "overshoot[elbow]"),
        ("weak", "peak_torque[elbow]"),
    ]
    assert (root.get("failures"), root[0].get("name")) == ("3", "a <b> \ufffd & [red]")
    assert "a <b>   & [red]: fails as expected" in result.stdout


@pytest.mark.parametrize(
    ("changes", "place", "fix"),
    [
        (("omega", "omgea"), "s.yaml:11: controller.omgea", "Did you mean 'omega'?"),
        (("  type", "  tpye"), "s.yaml:10: controller.tpye", "Did you mean 'type'?"),
        (("overshoot", "overshot"), "s.yaml:16:", "Did you mean 'overshoot'?"),
        (("1 ms", "1 kg"), "s.yaml:13: loop.delay: '1 kg' is not a time", "s or ms"),
        (("1 ms", "1.5 ms"), "s.yaml:13: loop.delay", "1 ms or 2 ms"),
        (("1 ms", ""), "s.yaml:13: loop.delay: has no value", "remove the key"),
        (("5 mrad", "5 Nm"), "s.yaml:15:", "rad or mrad or deg"),
        (("1.2, 1.8", "1.2, 1.8, 0"), "s.yaml:6: move.to", "one for each of shoulder, elbow"),
        (("1.2, 1.8", "0,5, 1,2"), "s.yaml:6: move.to", "Write 0.5"),
        (("[0, 0.5]", "zeor"), "s.yaml:5: move.from", "Did you mean 'zero'?"),
        (("two-link", "limted.yaml"), "s.yaml:3: arm", "Did you mean 'limited.yaml'?"),
        (("two-link", "limited.yaml", "1.8", "2.1"), "s.yaml:6: move.to[1]", "from 0 to 2 rad"),
        (("two-link", "limited.yaml", "1.8", "90"), "s.yaml:6: move.to[1]", "'90 deg'"),
        (
            ("two-link", "limited.yaml", "to: [1.2, 1.8]", "by: 1.6"),
            "s.yaml:6: move.by",
            "-1 to 1.5",
        ),
        (("two-link", "limited.yaml", "[40 Nm, 12 Nm]", "80 %"), "s.yaml:17:", "Add the limit"),
        (("two-link", "study.yaml"), "study.yaml:1: this is a study", "under `arm`"),
        (("  duration: 1 s\n", ""), "s.yaml:4: move.duration: is missing", "duration: 1 s"),
        (("0.3 s", "3000 s"), "s.yaml:8: move.settle", "Shorten"),
        (("feedforward-pid", "pid"), "s.yaml:10:", "file.py:ClassName"),
        (("feedforward-pid", "no.py:Law"), "s.yaml:10: controller.type", "Check the path"),
        (("feedforward-pid\n  omega: 30 rad/s", "law.py:Law"), "law.py:3: SyntaxError", "Mend"),
        (
            ("loop:", "simulation: {integrator: rk4, step: 2 ms}\nloop:\n  rate: 500", "1 ms", "0"),
            "s.yaml:12: simulation.step",
            "implicit",
        ),
        (
            ("loop:", "cases:\n- set: {plant.paylod: 1}\nloop:"),
            "s.yaml:13: plant.paylod",
            "'payload'",
        ),
        (
            ("loop:", "cases:\n- expect_failure: [final_error]\nloop:"),
            "s.yaml:13:",
            "tracking_error",
        ),
        (("loop:", "cases:\n- set:\n    requirements.overshoot:\nloop:"), "s.yaml:14:", "null"),
        (
            ("loop:", "cases:\n- set: {loop.rate: 500, loop: {Rate: 9}}\nloop:"),
            "set twice",
            "Remove",
        ),
        (("title: A move", "title: " + "x" * 2**20), "s.yaml: is larger than the limit", "Check"),
    ],
    ids=range(27),
)
def test_bad_input_exits_2_with_file_line_and_fix_and_leaves_the_report(write, changes, place, fix):
    write("s.yaml", edited(STUDY, *changes))
    report = write("s.html", "an earlier report")
    result = run("verify", "s.yaml")
    assert (result.exit_code, result.stdout) == (2, "")
    assert place in result.stderr
    assert fix in result.stderr
    assert report.read_text() == "an earlier report"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["studdy.yaml"], "Did you mean 'study.yaml'?"),
        (["limited.yaml"], "an arm's description, not a study"),
        (["study.yaml", "--set", "move.durration=2"], "--set move.durration=2: move.durration"),
        (["study.yaml", "--set", "omega"], "KEY=VALUE"),
        (["study.yaml", "--jobs", "0"], "1 to 1024"),
        (["study.yaml", "--report", "no/such.html"], "no folder"),
        (["study.yaml", "--report", "study.yaml"], "wrong ending"),
        (["study.yaml", "--junit", "study.yaml"], "the study's own files"),
    ],
)
def test_bad_options_exit_2_and_json_stays_json(arguments, cause):
    result = run("verify", *arguments, "--json")
    assert (result.exit_code, cause in result.stderr) == (2, True)
    assert json.loads(result.stdout)["error"]["fix"]
    assert Path("study.yaml").read_text() == STUDY


def test_a_law_that_prints_and_then_fails_spoils_neither_json_nor_the_report(write):
    law = """class Law:
    def __init__(self, context): pass
    def initial_state(self, measured): print("hello")
    def step(self, state, measured, reference):
        return 0 * measured.q * [1][int(measured.t * 10)], state
"""
    write("law.py", law)
    write("s.yaml", edited(STUDY, "feedforward-pid\n  omega: 30 rad/s", "law.py:Law"))
    report = write("s.html", "an earlier report")
    result = run("verify", "s.yaml", "--json")
    assert (result.exit_code, json.loads(result.stdout)["error"]["line"]) == (2, 5)
    assert "hello" in result.stderr
    assert report.read_text() == "an earlier report"


@pytest.mark.parametrize("name", examples())
@pytest.mark.slow
def test_every_example_is_listed_and_runs_by_the_command_that_it_prints(name):
    assert name in run("example").stdout
    program, *arguments = run("example", name).stdout.partition("Run it with: ")[2].split()
    command = [sys.executable, *(["-m", "armwright"] if program == "armwright" else []), *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == int("It fails, on purpose" in examples()[name])
    if name == "teleop-pwm":
        (notice,) = done.stderr.splitlines()
        assert notice.startswith("notice: the gate simulates ideal drives")
    else:
        assert done.stderr == ""


def test_an_example_never_replaces_a_users_file(write):
    mine = write("own-law.yaml", "mine")
    assert run("example", "own-law").exit_code == 2
    assert (mine.read_text(), Path("leaky_spring.py").exists()) == ("mine", False)


def test_importing_and_help_load_no_heavy_library():
    script = (
        "import sys, armwright; from armwright.cli.options import app\n"
        "app(['--help'], standalone_mode=False); print(*sys.modules, file=sys.stderr)"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    heavy = {"numpy", "casadi", "llvmlite", "mujoco", "pint", "plotly", "scipy", "jinja2"}
    assert "verify" in loaded.stdout
    assert heavy.isdisjoint(loaded.stderr.split())
