"""The manual's examples run, and its reference names all that is public."""

import importlib
import inspect
import pkgutil
import re
import runpy
import shlex
import sys
from pathlib import Path

import pytest
import typer
from support.studies import run

import armwright as aw
from armwright.cli.options import app
from armwright.lab import program
from armwright.lab.calls import CALLS
from armwright.lab.matrix_c.library import FUNCTIONS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


NEEDS_MORE = {"app", "teleop", "--cluster", "submissions/"}  # They have tests of their own.


def run_commands(text):
    """Armwright's own. Those that need a person, a cluster or a class's files are only parsed."""
    for line in re.split(r"\n| && ", text):
        program, *words = shlex.split(line, comments=True) or [""]
        if program == "python" and Path(words[0]).exists():
            runpy.run_path(words[0], run_name="__main__")
        elif program == "armwright" and words[0] != "example" and NEEDS_MORE & set(words):
            typer.main.get_command(app).commands[words[0]].make_context(words[0], words[1:])
        elif program == "armwright":
            result = run(*words)
            assert result.exit_code == 0, f"{line}\n{result.output}"


def blocks(page):
    return re.findall(r"```(python|yaml|csv|c|sh)\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def example(page):
    """A page that starts the live loop runs in real time."""
    is_live = any("Teleop(" in text for _, text in blocks(page))
    return pytest.param(page, id=page.name, marks=[pytest.mark.real_time] if is_live else [])


@pytest.mark.parametrize("page", [example(page) for page in PAGES if blocks(page)])
@pytest.mark.slow
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    module = type(sys)("example")
    for language, text in blocks(page):
        if language == "sh":
            run_commands(text)
            continue
        if language == "c" or text.startswith("# stroke.py"):
            if name := re.match(r"(?://|#) (\S+\.(mc|py))\n", text):
                Path(name[1]).write_text(text, "utf-8")
                assert aw.lab.paint(name[1]).finished
            continue
        if text.startswith("# pid_drive.py"):
            Path("pid_drive.py").write_text(text, "utf-8")
        if language == "python":
            exec(compile(text, str(page), "exec"), vars(module))
            continue
        path = Path(text.splitlines()[0].removeprefix("# "))
        path.write_text(text, "utf-8")
        if "\nmotor:" in text:  # An actuator's file is read through an arm.
            arm = f"version: 1\nconvention: standard\njoints: [{{actuator: {path}}}]"
            path = Path("arm-with-actuator.yaml")
            path.write_text(arm, "utf-8")
        if "safety:" in text:
            assert aw.runtime.load_config(path).arm
            continue
        is_a_study = "move:" in text or "job:" in text
        assert aw.verify(path).cases if is_a_study else aw.load_arm(path).joint_names


def test_the_reference_names_all_that_is_public():
    packages = [
        f"armwright.{found.name}" for found in pkgutil.iter_modules(aw.__path__) if found.ispkg
    ]
    public = {name for package in packages for name in importlib.import_module(package).__all__}
    public |= {name for name in dir(aw.load_arm("two-link")) if not name.startswith("_")}
    text = (ROOT / "docs/reference.md").read_text("utf-8")
    assert [name for name in public if not re.search(rf"`(aw\.)?{name}\b", text)] == []
    assert all(getattr(aw, name) and f"`aw.{name}" in text for name in aw.__all__)


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]+))?\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", x).lower().replace(" ", "-") for x in titles]


def test_the_readme_leads_to_every_page():
    text = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in text] == []


def test_the_commands_page_has_each_command_with_exactly_its_options():
    rows = (ROOT / "docs/commands.md").read_text("utf-8").splitlines()
    commands = typer.main.get_command(app).commands
    assert "verify" in commands
    for name, command in commands.items():
        own = "".join(row for row in rows if re.match(rf"\| `{name}\b", row))
        options = {flag for each in command.params for flag in each.opts if flag.startswith("--")}
        assert own and set(re.findall(r"`(--[a-z-]+)", own)) == options, name


def test_every_call_of_the_lab_is_in_both_languages_and_in_the_manual():
    text = (ROOT / "docs/programs.md").read_text("utf-8")
    for call in CALLS:
        assert list(inspect.signature(getattr(program, call.name)).parameters) == list(
            call.parameters
        )
    assert [name for name in FUNCTIONS if not re.search(rf"`{name}\b", text)] == []
