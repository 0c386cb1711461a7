"""The `driver` of `arm.yaml`."""

from __future__ import annotations

import contextlib
import importlib
import inspect
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import entry_points
from pathlib import Path
from typing import TYPE_CHECKING, Any

from armwright.errors import InputError, match
from armwright.files.input_record import InputFiles
from armwright.mechanics import Arm
from armwright.parsing import units
from armwright.parsing.entry import Entry
from armwright.runtime.drivers.interface import Driver
from armwright.user_code.loader import class_file, load_class
from armwright.user_code.user_modules import modules_of

if TYPE_CHECKING:
    from armwright.runtime.config import Config

SIMULATED = ("sim", "mujoco")
_BUILT_IN = {"sim": "simulated", "mujoco": "simulated", "odrive": "odrive", "pwm": "pwm"}
_GROUP = "armwright.drivers"


@dataclass(frozen=True, eq=False)
class DriverChoice:
    """`delay` is the time from a setpoint to its effect. `inputs` are the driver's own files."""

    type: str
    delay: float
    settings: Any
    _entry: Entry
    _folder: Path
    inputs: InputFiles


def read_driver(section: Entry, arm: Arm, folder: Path) -> DriverChoice:
    kind, delay = section.child("type"), section.child("delay")
    rest = {k: v for k, v in section.mapping().items() if not match(k, ("type", "delay"))}
    own = Entry(rest, section.place)
    if ":" in kind.text():
        name = kind.text()
    else:
        installed = (
            entry_points(group=_GROUP).names if kind and not match(kind.text(), _BUILT_IN) else ()
        )
        name = kind.choice((*_BUILT_IN, *installed), "sim", "driver")
    with InputFiles().recording() as inputs:
        if name in _BUILT_IN:
            settings = _module(name).read_settings(own, arm, folder)
        else:
            settings = _users_settings(_users_class(name, kind, folder), own)
    if (seconds := delay.size(units.TIME, 0.005)) > 0.2:
        raise delay.error(f"is {seconds:g} s", "Give up to 200 ms.")
    return DriverChoice(name, seconds, settings, kind, folder, inputs)


def check_line_rate(choice: DriverChoice, rate: float, entry: Entry) -> None:
    """Refuse a supervisor's rate, in Hz, that a built-in driver's line can't carry."""
    if choice.type in _BUILT_IN and hasattr(_module(choice.type), "check_rate"):
        _module(choice.type).check_rate(choice.settings, rate, entry)


def make_driver(config: Config) -> Driver:
    """A built-in driver."""
    return _module(config.driver.type).make(config)


@contextlib.contextmanager
def opened_driver(config: Config) -> Iterator[Driver]:
    """Any driver, which is closed afterwards. Until then, a user's can import its neighbours."""
    choice = config.driver
    with contextlib.ExitStack() as stack:
        if choice.type in _BUILT_IN:
            driver = make_driver(config)
        else:
            users_class = _users_class(choice.type, choice._entry, choice._folder)
            if modules := modules_of(users_class):
                stack.enter_context(modules.importable())
            driver = users_class(config, **choice.settings)
        stack.callback(driver.close)
        yield driver


@contextlib.contextmanager
def robot_extra(user: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise InputError(
            f"{user} needs the package {error.name}",
            'Install Armwright with its extra `robot`: pip install ".[robot]".',
        ) from None


def _module(name: str) -> Any:
    return importlib.import_module(f"{__package__}.{_BUILT_IN[name]}")


def _users_class(name: str, kind: Entry, folder: Path) -> Any:
    path = class_file(kind, folder)
    found = load_class(path, kind) if path else entry_points(group=_GROUP)[name].load()
    methods = ("connect", "read", "enable", "write", "close")
    if missing := [method for method in methods if not callable(getattr(found, method, None))]:
        raise kind.error(
            f"the class has no {', '.join(missing)}", "A driver needs all five methods."
        )
    return found


def _users_settings(driver: type, section: Entry) -> dict[str, Any]:
    parameters = list(inspect.signature(driver).parameters.values())[1:]
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        return section.plain()
    keys = section.fields(parameter.name for parameter in parameters)
    return {
        p.name: keys[p.name].required("1").plain()
        for p in parameters
        if keys[p.name] or p.default is p.empty
    }
