"""The `driver` section of a teleoperation file."""

from __future__ import annotations

import contextlib
import importlib
import inspect
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any  # noqa: TID251  (A user's own driver takes any settings.)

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
# A built-in driver is a module with `read_settings` and `make`, and perhaps `check_rate`.
_BUILT_IN_MODULES = {"sim": "simulated", "mujoco": "simulated", "odrive": "odrive", "pwm": "pwm"}
_ENTRY_POINT_GROUP = "armwright.drivers"
_DEFAULT_DELAY = 0.005
_LONGEST_DELAY = 0.2


@dataclass(frozen=True, eq=False)
class DriverChoice:
    """The `driver` section of a teleoperation file.

    Attributes:
        type: A built-in or installed driver's name, or a user's class as `file.py:Class`.
        delay: The time from a setpoint to its effect, in seconds.
        settings: A built-in driver's `Settings`, or the keyword arguments of a user's class.
        inputs: The driver's own files.
    """

    type: str
    delay: float
    settings: Any
    _entry: Entry
    _folder: Path
    inputs: InputFiles


def read_driver(section: Entry, arm: Arm, folder: Path) -> DriverChoice:
    """Read the section. Every key but `type` and `delay` is the driver's own."""
    type_entry = section.child("type")
    delay_entry = section.child("delay")
    own_keys = {
        key: entry for key, entry in section.mapping().items() if not match(key, ("type", "delay"))
    }
    own_section = Entry(own_keys, section.place)
    name = _read_type(type_entry)
    with InputFiles().recording() as inputs:
        if name in _BUILT_IN_MODULES:
            settings = _built_in_module(name).read_settings(own_section, arm, folder)
        else:
            settings = _read_users_settings(_users_class(name, type_entry, folder), own_section)
    delay = delay_entry.non_negative(units.TIME, _DEFAULT_DELAY)
    if delay > _LONGEST_DELAY:
        raise delay_entry.error(f"is {delay:g} s", "Give up to 200 ms.")
    return DriverChoice(name, delay, settings, _entry=type_entry, _folder=folder, inputs=inputs)


def check_line_rate(choice: DriverChoice, rate: float, entry: Entry) -> None:
    """Refuse a supervisor rate, in Hz, that exceeds the capacity of a built-in driver's link."""
    if choice.type in _BUILT_IN_MODULES:
        module = _built_in_module(choice.type)
        if hasattr(module, "check_rate"):
            module.check_rate(choice.settings, rate, entry)


def make_driver(config: Config) -> Driver:
    """Make the file's driver, which must be a built-in one."""
    return _built_in_module(config.driver.type).make(config)


@contextlib.contextmanager
def opened_driver(config: Config) -> Iterator[Driver]:
    """Make the file's driver, and close it afterwards.

    Until then, a user's driver can import the modules beside its file.
    """
    choice = config.driver
    with contextlib.ExitStack() as stack:
        if choice.type in _BUILT_IN_MODULES:
            driver = make_driver(config)
        else:
            users_class = _users_class(choice.type, choice._entry, choice._folder)  # noqa: SLF001
            if modules := modules_of(users_class):
                stack.enter_context(modules.importable())
            driver = users_class(config, **choice.settings)
        stack.callback(driver.close)
        yield driver


@contextlib.contextmanager
def explain_missing_extra(user: str) -> Iterator[None]:
    """Turn a failed import into advice to install the extra. `user` names what needs it."""
    try:
        yield
    except ImportError as error:
        raise InputError(
            f"{user} needs the package {error.name}",
            'Install Armwright with its extra `robot`: pip install ".[robot]".',
        ) from None


def _read_type(entry: Entry) -> str:
    if ":" in entry.text():
        return entry.text()
    names = list(_BUILT_IN_MODULES)
    if entry and not match(entry.text(), names):  # Listing the installed drivers is slow.
        names += entry_points(group=_ENTRY_POINT_GROUP).names
    return entry.choice(names, "sim", "driver")


def _built_in_module(name: str) -> ModuleType:
    return importlib.import_module(f"{__package__}.{_BUILT_IN_MODULES[name]}")


def _users_class(name: str, type_entry: Entry, folder: Path) -> type:
    """Load a driver's class from a user's file or an installed package, and check its methods."""
    path = class_file(type_entry, folder)
    if path:
        driver_class = load_class(path, type_entry)
    else:
        driver_class = entry_points(group=_ENTRY_POINT_GROUP)[name].load()
    methods = ("connect", "read", "enable", "write", "close")
    missing = [method for method in methods if not callable(getattr(driver_class, method, None))]
    if missing:
        raise type_entry.error(
            f"the class has no {', '.join(missing)}", "A driver needs all five methods."
        )
    return driver_class


def _read_users_settings(driver_class: type, section: Entry) -> object:
    """Return the keyword arguments for a user's class, whose first argument is the `Config`."""
    parameters = list(inspect.signature(driver_class).parameters.values())[1:]
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        return section.plain()
    keys = section.fields(parameter.name for parameter in parameters)
    settings = {}
    for parameter in parameters:
        entry = keys[parameter.name]
        if entry or parameter.default is parameter.empty:
            settings[parameter.name] = entry.required("1").plain()
    return settings
