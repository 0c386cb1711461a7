"""The commands whose output is recorded: on the examples, the stored files and the real studies."""

import json
import runpy
import shlex
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from typer.testing import CliRunner

from armwright.cli.options import app


class Run(NamedTuple):
    """A command, run in a folder that holds `example`, or else the stored files.

    `{real}` in it stands for the folder of real files. A slow run is left to CI.
    """

    command: str
    example: str | None = None
    is_slow: bool = False

    @property
    def needs_real_files(self):
        return "{real}" in self.command


def _study(example):
    return Run(f"verify {example}.yaml --no-report", example)


def _real_study(name, options="", is_slow=False):
    return Run(f"verify {{real}}/studies/{name}.yaml --no-report {options}", is_slow=is_slow)


RUNS = {
    "example-crossover": _study("crossover"),
    "example-flexible-profiles": _study("flexible-profiles"),
    "example-industrial-cascade": _study("industrial-cascade")._replace(is_slow=True),
    "example-machine-tending": _study("machine-tending")._replace(is_slow=True),
    "example-own-law": _study("own-law"),
    "example-own-metric": _study("own-metric"),
    "example-pd-gains": _study("pd-gains"),
    "example-pick-and-place": _study("pick-and-place"),
    "example-press-and-slide": _study("press-and-slide")._replace(is_slow=True),
    "example-servo-arm": _study("servo-arm")._replace(is_slow=True),
    "example-sizing": Run(
        "size sizing.yaml --catalog motors.csv --out sized.yaml", "sizing", is_slow=True
    ),
    "example-stiffest-wall": _study("stiffest-wall")._replace(is_slow=True),
    "example-worn-gears": _study("worn-gears"),
    "example-worn-gears-tuned": Run(
        "tune worn-gears.yaml --out tuned.yaml", "worn-gears", is_slow=True
    ),
    "example-identify": Run("identify.py", "identify", is_slow=True),
    "example-time-varying": Run("time-varying.py", "time-varying"),
    "example-lab": Run("paint . --setup lab.yaml", "lab", is_slow=True),
    "example-lab-solutions": Run("paint .", "lab-solutions", is_slow=True),
    "example-lab-solutions-curved": Run(
        "paint 6-curved-solved.mc --setup 6-curved.yaml", "lab-solutions", is_slow=True
    ),
    "example-teleop": Run("gate arm.yaml --no-report --junit junit.xml", "teleop", is_slow=True),
    "example-teleop-pwm": Run("gate teleop-pwm.yaml --no-report", "teleop-pwm", is_slow=True),
    "example-teleop-ros": Run("gate teleop-ros.yaml --no-report", "teleop-ros", is_slow=True),
    "real-pick-and-place": _real_study("pick-and-place"),
    "real-seven-axis-step": _real_study("seven-axis-step", is_slow=True),
    "real-worn-gears": _real_study("worn-gears", is_slow=True),
    "real-panda-campaign": _real_study("panda-campaign", "--set samples=16", is_slow=True),
    "real-panda-arm": Run("inspect {real}/studies/panda-arm.yaml"),
    "verify": Run("verify study.yaml --no-report --junit junit.xml"),
    "verify-campaign": Run("verify campaign.yaml --no-report --junit junit.xml"),
    "verify-tuned": Run("verify tuned.yaml --no-report --set vary=null"),
    "tune": Run("tune campaign.yaml --out again.yaml"),
    "inspect": Run("inspect arm.yaml"),
    "identify": Run("identify two-link log.csv --check log.csv --out again.yaml"),
    "gate": Run("gate teleop.yaml --no-report --junit junit.xml"),
    "paint": Run("paint stroke.mc --setup lab.yaml"),
    "paint-several": Run("paint stroke.mc mistake.mc --csv again.csv"),
    "paint-mistake": Run("paint mistake.mc"),
    "error-verify": Run("verify mistake.yaml"),
    "error-tune": Run("tune mistake.yaml --out again.yaml"),
    "error-size": Run("size study.yaml --catalog absent.csv"),
    "error-inspect": Run("inspect absent.urdf"),
    "error-identify": Run("identify two-link absent.csv --out again.yaml"),
    "error-gate": Run("gate absent.yaml"),
    "error-paint": Run("paint stroke.mc --setup absent.yaml"),
}


def armwright(*words):
    return CliRunner().invoke(app, list(words), catch_exceptions=False)


def output_of(run, real_files=None):
    """Make a run in this folder, and return its exit status, its JSON and any JUnit."""
    if run.example:
        written = armwright("example", run.example)
        assert written.exit_code == 0, written.output
    if run.command in SCRIPTS:
        return SCRIPTS[run.command](runpy.run_path(run.command, run_name="__main__"))
    words = [word.format(real=real_files) for word in shlex.split(run.command)]
    result = armwright(*words, "--json")
    assert result.stdout, f"`armwright {run.command} --json` printed no JSON: {result.stderr}"
    output = {"exit_status": result.exit_code, "json": json.loads(result.stdout)}
    if Path("junit.xml").exists():
        root = ElementTree.parse("junit.xml").getroot()
        output["junit"] = {root.tag: _element(root)}
    return output


def _element(element):
    """Return XML as JSON. The count of tests may grow, so only its being right is kept."""
    found = dict(element.attrib)
    if "tests" in found:
        found["tests"] = int(found["tests"]) == len(element.findall(".//testcase"))
    if element.tag == "testcase":
        found["has_failed"] = element.find("failure") is not None
    for child in element:
        found.setdefault(child.tag, []).append(_element(child))
    return found


def _fit(variables):
    return {"fit": variables["fit"].to_dict()}


def _largest_errors(variables):
    return {name: float(abs(error).max()) for name, (_, error) in variables["errors"].items()}


# The examples that are Python scripts, and how their results are taken from their variables.
SCRIPTS = {"identify.py": _fit, "time-varying.py": _largest_errors}
