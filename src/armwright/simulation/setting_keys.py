"""The dotted keys of a law's settings, such as "controller.settings.stiffness.linear"."""

from __future__ import annotations

from armwright.controllers import Controller
from armwright.controllers.settings import PerAxis, PerJoint, declared_quantities
from armwright.settings.parameter import Parameter
from armwright.simulation.setup_keys import SETTING


def setting_names(controller: Controller) -> list[str]:
    """Return the names of the given settings, and of their parts, as "stiffness.linear"."""
    settings = controller.settings
    declared = declared_quantities(controller.law)
    parts = [name for name in declared if "." in name and name.partition(".")[0] in settings]
    return [*settings, *parts]


def setting_parameters(controller: Controller) -> dict[str, Parameter]:
    """Return the given settings that the law declares as quantities, by dotted key."""
    names = setting_names(controller)
    return {
        SETTING + name: Parameter(
            unit=setting.kind,
            per_joint=isinstance(setting, PerJoint),
            per_axis=isinstance(setting, PerAxis),
            sign="not negative" if setting.may_be_zero else "positive",
        )
        for name, setting in declared_quantities(controller.law).items()
        if name in names
    }


def path_of_setting(controller: Controller, key: str) -> list[str]:
    """Return a setting's name, and then that of its part if the key has one."""
    name = key.removeprefix(SETTING)
    return [name] if name in controller.settings else name.split(".")


def setting_value(controller: Controller, key: str) -> object:
    """Return what a setting, or a part of one, holds."""
    name, *part = path_of_setting(controller, key)
    return controller.settings[name][part[0]] if part else controller.settings[name]
