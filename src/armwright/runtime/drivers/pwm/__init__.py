"""Speed controllers behind a microcontroller on a serial line.

`driver` closes the `position_loop`, and sends pulse widths in the frames of `protocol`. `settings`
reads the driver's keys.
"""

from armwright.runtime.drivers.pwm.driver import PwmDriver, make
from armwright.runtime.drivers.pwm.protocol import VERSION
from armwright.runtime.drivers.pwm.settings import Settings, check_rate, read_settings

__all__ = ["VERSION", "PwmDriver", "Settings", "check_rate", "make", "read_settings"]
