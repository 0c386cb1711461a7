"""Control laws, and the interface that users' own laws share with them."""

from armwright.controllers.computed_torque import ComputedTorque
from armwright.controllers.feedforward_pid import FeedforwardPID
from armwright.controllers.interface import Context, Controller, Law, Measured
from armwright.controllers.pd import PD

__all__ = ["PD", "ComputedTorque", "Context", "Controller", "FeedforwardPID", "Law", "Measured"]
