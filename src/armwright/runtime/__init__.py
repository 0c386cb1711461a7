"""Live teleoperation: the supervisor, its inputs and drivers, and the readiness gate.

A reading travels from the arm to the screen like this, once a tick:

1. A `Driver` (`drivers`) reads the motor drives, and returns a `Feedback`.
2. The `ControlLoop` (`control_loop`) passes that and the inputs' `commands` to the `Supervisor`.
3. The `Supervisor` (`supervisor`) returns a `Status`, whose `Setpoint` the loop writes to the
   driver. `signals` defines these types.
4. The loop's process (`live.process`) posts the `Status` to `Teleop`, in the parent process.
5. The Drive page (`app.drive`), the terminal, the ROS node and the recorder read it from there.

Commands travel the other way, from a `Client` or `ros`. The `joystick` is polled in the loop's own
process. `Bench` runs the same loop on a simulated clock, for tests and for the readiness `gate`.
`config` reads the teleoperation file, `arm.yaml`, which is not the arm file that describes the arm.
"""

from armwright.runtime.commands import ClearEStop, EStop, Jog, JointGoal, Leave, PoseGoal, Twist
from armwright.runtime.config import Config, load_config
from armwright.runtime.control_loop import Bench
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
