"""Control laws, and the interface that users' own laws share with them."""

from armwright.controllers.calling import RunningLaw as RunningLaw
from armwright.controllers.calling import as_input_error as as_input_error
from armwright.controllers.calling import definition as definition
from armwright.controllers.calling import origin as origin
from armwright.controllers.computed_torque import ComputedTorque
from armwright.controllers.estimators import MomentumObserver as MomentumObserver
from armwright.controllers.estimators import PayloadEstimator as PayloadEstimator
from armwright.controllers.feedforward_pid import FeedforwardPID
from armwright.controllers.hidden_state import Snapshot as Snapshot
from armwright.controllers.inheriting import check_inherited as check_inherited
from armwright.controllers.inheriting import check_interface as check_interface
from armwright.controllers.interface import Context, Controller, Law, Measured
from armwright.controllers.pd import PD
from armwright.controllers.settings import Choice as Choice
from armwright.controllers.settings import PerJoint as PerJoint
from armwright.controllers.settings import Weight as Weight
from armwright.controllers.settings import declared as declared
from armwright.controllers.settings import is_built_in as is_built_in
from armwright.controllers.user_modules import UserModules as UserModules
from armwright.controllers.user_modules import importing_for as importing_for
from armwright.controllers.user_modules import modules_of as modules_of

__all__ = ["PD", "ComputedTorque", "Context", "Controller", "FeedforwardPID", "Law", "Measured"]
