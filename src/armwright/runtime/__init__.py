"""Live teleoperation: the supervisor, its inputs and drivers, and the readiness gate."""

from armwright.runtime.commands import ClearEStop, EStop, Jog, JointGoal, Leave, PoseGoal, Twist
from armwright.runtime.config import Config, load_config
from armwright.runtime.cycle import Bench
from armwright.runtime.drivers.interface import Driver
from armwright.runtime.gate.checks import GateCheck
from armwright.runtime.gate.readiness_gate import run_gate
from armwright.runtime.gate.results import GateResult
from armwright.runtime.live.client import Client, TeleopError
from armwright.runtime.live.teleop import Teleop
from armwright.runtime.signals import Event, Feedback, Setpoint, Status, Timing
from armwright.runtime.supervisor.supervisor import Supervisor

__all__ = [
    "Bench",
    "ClearEStop",
    "Client",
    "Config",
    "Driver",
    "EStop",
    "Event",
    "Feedback",
    "GateCheck",
    "GateResult",
    "Jog",
    "JointGoal",
    "Leave",
    "PoseGoal",
    "Setpoint",
    "Status",
    "Supervisor",
    "Teleop",
    "TeleopError",
    "Timing",
    "Twist",
    "load_config",
    "run_gate",
]
