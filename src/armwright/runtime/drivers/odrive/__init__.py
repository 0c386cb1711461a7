"""ODrive drives with firmware 0.6, over CANSimple.

`driver` connects with the `handshake`, enables the motor drives with `power_up`, and sends targets
within the limits of `planner`. `bus` sends the frames of `protocol` through the `outbox`, and
passes received frames to each `drive`. `settings` reads the driver's keys.
"""

from armwright.runtime.drivers.odrive.driver import ODriveDriver, make
from armwright.runtime.drivers.odrive.settings import Settings, check_rate, read_settings

__all__ = ["ODriveDriver", "Settings", "check_rate", "make", "read_settings"]
