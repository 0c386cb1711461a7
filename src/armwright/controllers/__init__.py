"""Control laws, and the interface that users' own laws share with them.

`interface` defines a law and its inputs. The built-in laws here are `pd`, `computed_torque`,
`feedforward_pid`, `setpoint`, `impedance` and `admittance`, and the `estimators` work beside any
law. `settings` and `inherited_settings` check a law's settings, and `running_law` calls a law
during a run.
"""

from armwright.compiler.program import lookup
from armwright.controllers.admittance import Admittance
from armwright.controllers.computed_torque import ComputedTorque
from armwright.controllers.feedforward_pid import FeedforwardPID
from armwright.controllers.impedance import Impedance
from armwright.controllers.inherited_settings import check_choices
from armwright.controllers.interface import Context, Controller, Law, Measured
from armwright.controllers.pd import PD
from armwright.controllers.setpoint import Setpoint
from armwright.controllers.settings import Choice, Flag, PerJoint, Weight

__all__ = [
    "PD",
    "Admittance",
    "Choice",
    "ComputedTorque",
    "Context",
    "Controller",
    "FeedforwardPID",
    "Flag",
    "Impedance",
    "Law",
    "Measured",
    "PerJoint",
    "Setpoint",
    "Weight",
    "check_choices",
    "lookup",
]
