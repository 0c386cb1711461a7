"""Every public name documents its arguments and has an example, and the examples run."""

import dataclasses
import doctest
import inspect
import re

import numpy as np
import pytest
from release.interface import exported

# An object that two packages export is listed once, under the longer path.
_PATHS = {id(value): path for path, value in sorted(exported().items(), key=lambda x: len(x[0]))}
PUBLIC = {path: value for path, value in exported().items() if _PATHS[id(value)] == path}
CALLABLES = [path for path, value in PUBLIC.items() if callable(value)]


def listed(docstring, section):
    """Return the names that a section of a docstring, such as `Args`, describes."""
    body = re.search(rf"^{section}:\n((?:    .*\n?|\n)*)", docstring or "", re.MULTILINE)
    return re.findall(r"^    \**(\w+): +\S", body[1], re.MULTILINE) if body else []


def arguments(function):
    names = inspect.signature(function).parameters
    return [name for name in names if name not in ("self", "cls") and not name.startswith("_")]


def own_classes(cls):
    return [base for base in cls.__mro__ if base.__module__.startswith("armwright.")]


def members(cls):
    """Return the public methods and properties of a class, by name."""
    names = {name for base in own_classes(cls) for name in vars(base) if not name.startswith("_")}
    found = {name: getattr(cls, name) for name in sorted(names - set(fields(cls)))}
    return {name: value for name, value in found.items() if hasattr(type(value), "__get__")} | {
        name: value for name, value in found.items() if inspect.ismethod(value)
    }


def fields(cls):
    """Return the public attributes that a class declares."""
    if dataclasses.is_dataclass(cls):
        names = [field.name for field in dataclasses.fields(cls)]
    else:
        names = [name for base in own_classes(cls) for name in inspect.get_annotations(base)]
    return [name for name in names if not name.startswith("_")]


def argument_problems(name, function):
    docstring = inspect.getdoc(function)
    if not docstring:
        return [f"{name} has no docstring"]
    if not callable(function) or listed(docstring, "Args") == arguments(function):
        return []
    return [f"{name} takes {arguments(function)}, and `Args` has {listed(docstring, 'Args')}"]


def class_problems(name, cls):
    docstring = inspect.getdoc(cls)
    described = [
        item
        for base in own_classes(cls)
        for section in ("Args", "Attributes")
        for item in listed(inspect.getdoc(base), section)
    ]
    has_constructor = inspect.isfunction(cls.__init__) or inspect.isfunction(cls.__new__)
    taken = arguments(cls) if has_constructor and not getattr(cls, "_is_protocol", False) else []
    missing = [item for item in dict.fromkeys([*taken, *fields(cls)]) if item not in described]
    problems = [f"{name} does not describe `{item}`" for item in missing]
    if has_constructor:
        extra = [item for item in listed(docstring, "Args") if item not in taken]
        problems += [f"{name} does not take `{item}`" for item in extra]
    for member, value in members(cls).items():
        problems += argument_problems(f"{name}.{member}", value)
    return problems


def problems_of(name, value):
    return class_problems(name, value) if inspect.isclass(value) else argument_problems(name, value)


@pytest.mark.parametrize("path", CALLABLES)
def test_every_argument_and_member_is_documented(path):
    assert problems_of(path, PUBLIC[path]) == []


def test_a_missing_or_stale_argument_is_noticed():
    def move(target, speed):
        """Move.

        Args:
            target: Where to.
            duration: How long.
        """

    assert problems_of("move", move) == [
        "move takes ['target', 'speed'], and `Args` has ['target', 'duration']"
    ]


def example(path):
    """The examples of the live loop run in real time."""
    is_live = PUBLIC[path].__module__.startswith("armwright.runtime.live")
    return pytest.param(path, marks=[pytest.mark.real_time] if is_live else [])


@pytest.mark.parametrize("path", [example(path) for path in CALLABLES])
@pytest.mark.slow
def test_examples_run(path, tmp_path, monkeypatch):
    """Each docstring starts with no names, as a reader who copies it does."""
    monkeypatch.chdir(tmp_path)
    value = PUBLIC[path]
    documented = {path: value}
    if inspect.isclass(value):
        documented |= {f"{path}.{name}": member for name, member in members(value).items()}
    assert ">>>" in (value.__doc__ or ""), f"{path} has no example"
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    report = []
    for name, item in documented.items():
        test = doctest.DocTestParser().get_doctest(inspect.getdoc(item) or "", {}, name, None, 0)
        with np.printoptions():
            runner.run(test, out=report.append)
    assert runner.failures == 0, "".join(report)
