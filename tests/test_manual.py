"""The manual's examples run, and its reference names all that is public."""

import importlib
import inspect
import pkgutil
import re
import sys
from pathlib import Path

import pytest

import armwright as aw
from armwright.lab import program
from armwright.lab.calls import CALLS
from armwright.lab.matrix_c.library import FUNCTIONS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"```(python|yaml|csv|c)\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda p: p.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    module = type(sys)("example")
    for language, text in blocks(page):
        if language == "c" or text.startswith("# stroke.py"):
            if name := re.match(r"(?://|#) (\S+\.(mc|py))\n", text):
                Path(name[1]).write_text(text, "utf-8")
                assert aw.lab.paint(name[1]).finished
            continue
        if language == "python":
            exec(compile(text, str(page), "exec"), vars(module))
            continue
        path = Path(text.splitlines()[0].removeprefix("# "))
        path.write_text(text, "utf-8")
        if "safety:" in text:
            assert aw.runtime.load_config(path).arm
            continue
        assert aw.verify(path).cases if "move:" in text else aw.load_arm(path).joint_names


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
    targets = re.findall(r"\]\(([^)#:]+)[#)]", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_call_of_the_lab_is_in_both_languages_and_in_the_manual():
    text = (ROOT / "docs/programs.md").read_text("utf-8")
    for call in CALLS:
        assert list(inspect.signature(getattr(program, call.name)).parameters) == list(
            call.parameters
        )
    assert [name for name in FUNCTIONS if not re.search(rf"`{name}\b", text)] == []
