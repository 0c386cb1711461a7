"""Armwright takes a robot arm from requirements to a verified controller."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from armwright.controllers import (
        PD,
        Admittance,
        ComputedTorque,
        Controller,
        FeedforwardPID,
        Impedance,
        Setpoint,
    )
    from armwright.errors import InputError
    from armwright.identification import identify
    from armwright.mechanics import Arm, load_arm
    from armwright.motion import Job, Move, Part, Step
    from armwright.simulation import ExternalForce, Flexibility, Loop, Plant, Simulator, simulate
    from armwright.verification import export_c, size, tune, verify

    __version__: str

__all__ = [
    "PD",
    "Admittance",
    "Arm",
    "ComputedTorque",
    "Controller",
    "ExternalForce",
    "FeedforwardPID",
    "Flexibility",
    "Impedance",
    "InputError",
    "Job",
    "Loop",
    "Move",
    "Part",
    "Plant",
    "Setpoint",
    "Simulator",
    "Step",
    "export_c",
    "identify",
    "load_arm",
    "simulate",
    "size",
    "tune",
    "verify",
]

_NAMES_BY_MODULE = {
    "errors": ("InputError",),
    "mechanics": ("Arm", "load_arm"),
    "motion": ("Job", "Move", "Part", "Step"),
    "controllers": (
        "PD",
        "Admittance",
        "ComputedTorque",
        "Controller",
        "FeedforwardPID",
        "Impedance",
        "Setpoint",
    ),
    "identification": ("identify",),
    "simulation": ("ExternalForce", "Flexibility", "Loop", "Plant", "Simulator", "simulate"),
    "verification": ("export_c", "size", "tune", "verify"),
}


def __getattr__(name: str) -> object:
    """Load a name when it is first used, so that importing the package costs nothing."""
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    for module, names in _NAMES_BY_MODULE.items():
        if name in names:
            value = getattr(import_module(f"{__name__}.{module}"), name)
            globals()[name] = value
            return value
    if name in _subpackages():
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def _subpackages() -> list[str]:
    modules = import_module("pkgutil").iter_modules(__path__)
    return [module.name for module in modules if module.ispkg]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
