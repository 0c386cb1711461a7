"""The comparison passes compatible growth, and fails and names each kind of break."""

import dataclasses
from typing import Annotated, NamedTuple

import pytest
import typer

from release import record
from release.command_line import broken_commands, describe_commands
from release.figures import changed_figures, figures_of
from release.interface import broken_names, describe_interface
from release.json_keys import broken_keys, keys_of
from release.records import releases


def check(problems, expected):
    """`expected` is part of the first problem, or None if there must be no problem."""
    if expected is None:
        assert problems == []
    else:
        assert problems and expected in problems[0]


def changes(old, new, old_sample=None, new_sample=None):
    recorded = describe_interface({"thing": old}, {"thing()": old_sample})
    return broken_names(recorded, describe_interface({"thing": new}, {"thing()": new_sample}))


def ours(cls):
    cls.__module__ = "armwright.example"
    return cls


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda arm, step=1, extra=0, *, jobs=None, more=0: None, None),
        (lambda arm, step=1, jobs=None: None, None),
        (lambda arm=None, step=1, *, jobs=None, **rest: None, None),
        (lambda arm, *, jobs=None: None, "`step` was removed or renamed"),
        (lambda robot, step=1, *, jobs=None: None, "`arm` was removed or renamed"),
        (lambda arm, extra=0, step=1, *, jobs=None: None, "`step` moved from position 2 to 3"),
        (lambda arm, *, step=1, jobs=None: None, "`step` can no longer be given by position"),
        (lambda arm, /, step=1, *, jobs=None: None, "`arm` can no longer be given by keyword"),
        (lambda arm, step=2, *, jobs=None: None, "the default of the argument `step` changed"),
        (lambda arm, step=1, *, jobs: None, "`jobs` is now required"),
        (lambda arm, step=1, *, jobs=None, more: None, "the new argument `more` is required"),
    ],
)
def test_signatures(function, expected):
    def released(arm: str, step: int = 1, *, jobs=None) -> None:
        pass

    check(changes(released, function), expected)


def test_a_name_may_be_added_and_not_removed():
    one = describe_interface({"a": 1}, {})
    two = describe_interface({"a": 1, "b": 2}, {})
    check(broken_names(one, two), None)
    check(broken_names(two, one), "b: this public constant was removed")


def result_class(name, *fields):
    return ours(dataclasses.make_dataclass(name, fields))


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        (("t", "new", "q", "_setup"), None),
        (("q", "t", "_setup"), "in that order"),
        (("t", "_setup"), "its fields were"),
    ],
)
def test_the_fields_of_a_result(fields, expected):
    released = result_class("Run", "t", "q", "_setup")
    check(changes(released, result_class("Run", *fields)), expected)


def test_a_named_tuple_may_not_grow():
    class Two(NamedTuple):
        t: float
        q: float

    class Three(NamedTuple):
        t: float
        q: float
        qd: float = 0

    check(changes(ours(Two), ours(Three)), "no longer unpacks into t, q")


def test_members_and_bases():
    @ours
    class Released(ValueError):
        def __init__(self):
            self.line = 1

        def save(self, path):
            pass

    @ours
    class Changed(Exception):
        def __init__(self):
            self.row = 1

        @property
        def save(self):
            pass

    assert changes(Released, Changed, Released(), Changed()) == [
        "thing: it is no longer a subclass of ValueError",
        "thing.line: this public attribute was removed or renamed",
        "thing.save: its kind changed from method to attribute",
    ]


def test_a_class_that_is_only_a_result_may_be_renamed_and_keeps_its_members():
    config = result_class("Config", "limits")
    released = config(result_class("Limits", "velocity")(1))
    renamed = config(result_class("Bounds", "velocity")(1))
    changed = config(result_class("Limits", "speed")(1))
    check(changes(config, config, released, renamed), None)
    check(changes(config, config, released, changed), "Config.limits: its fields were")


def commands_of(verify):
    app = typer.Typer(add_completion=False)
    app.command("verify")(verify)
    app.command("example")(lambda: None)
    return describe_commands(app)


def test_commands():
    def released(study: str, jobs: int = 1):
        pass

    def grown(path: str, quiet: bool = False, jobs: int = 1):
        pass

    def renamed(study: str, threads: int = 1):
        pass

    def other_default(study: str, jobs: int = 2):
        pass

    def needs_more(study: str, out: Annotated[str, typer.Option()], jobs: int = 1):
        pass

    recorded = commands_of(released)
    check(broken_commands(recorded, commands_of(grown)), None)
    check(broken_commands(recorded, commands_of(renamed)), "verify, --jobs: it was removed")
    check(broken_commands(recorded, commands_of(other_default)), "default changed from 1 to 2")
    check(broken_commands(recorded, commands_of(needs_more)), "--out: it is new, and required")


@pytest.mark.parametrize(
    ("document", "expected"),
    [
        ({"cases": [{"step": 1, "radius": 0.5, "new": 1}], "notices": []}, None),
        ({"cases": [{"radius": None}], "notices": []}, "cases[].step: this key was removed"),
        ({"cases": [{"step": "1 ms", "radius": None}], "notices": []}, "its type changed"),
        ({"cases": [{"step": None, "radius": None}], "notices": []}, "its type changed"),
    ],
)
def test_json_keys(document, expected):
    recorded = keys_of({"cases": [{"step": 0.1, "radius": None}], "notices": ["a notice"]})
    check(broken_keys(recorded, keys_of(document)), expected)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"overshoot": [1 + 1e-9, None], "phase_margin": 1.001, "new": 1}, None),
        ({"notices": ["other words"]}, None),
        ({"overshoot": [1 + 1e-5, None]}, "cases[empty].overshoot: it was [1.0, None]"),
        ({"overshoot": [1.0, 0.0]}, "overshoot"),
        ({"overshoot": [1.0]}, "overshoot"),
        ({"phase_margin": 1.01}, "phase_margin"),
        ({"passed": False}, "passed: it was True, and is now False"),
        ({"failed": 10**9 + 1}, "failed"),
        ({"faults": [{"kind": "range"}]}, "faults: it was [], and is now ['range']"),
        ({"name": "renamed"}, "and is gone"),
    ],
)
def test_figures(change, expected):
    case = {"name": "empty", "passed": True, "faults": [], "failed": 10**9, "notices": ["words"]}
    case |= {"overshoot": [1.0, None], "phase_margin": 1.0}
    current = figures_of({"cases": [case | change]})
    check(changed_figures(figures_of({"cases": [case]}), current), expected)


def test_a_record_is_never_rewritten(capsys):
    with pytest.raises(SystemExit):
        record.main([releases()[0]])
    assert "never rewritten" in capsys.readouterr().err
