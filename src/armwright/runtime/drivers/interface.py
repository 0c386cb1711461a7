"""The interface that every driver implements."""

from __future__ import annotations

from typing import Protocol

from armwright.runtime.signals import Feedback, Setpoint


class Driver(Protocol):
    """The five methods through which the supervisor reaches an arm.

    Name a class of your own in the teleoperation file, as `driver: {type: "file.py:Class"}`. It is
    made as `Class(config, **settings)`, with the other keys of that section. It needs no base
    class.

    Only `connect` and `close` may wait. Times are seconds on the loop's clock. Positions are the
    joints', in SI and in the arm's order.

    Example:
        >>> from armwright.runtime import Bench, Feedback, Setpoint, load_config
        >>> class IdealDriver:
        ...     def __init__(self, config):
        ...         q = config.arm.poses["home"]
        ...         self.setpoint = Setpoint(0.0, q, 0 * q, 0 * q, period=0.0, braking=0.0)
        ...     def connect(self):
        ...         return 0.2
        ...     def read(self, now):
        ...         q, qd, qdd = self.setpoint.at(now)
        ...         return Feedback(now, q, qd)
        ...     def enable(self, now, setpoint):
        ...         self.setpoint = setpoint
        ...     def write(self, now, setpoint):
        ...         self.setpoint = setpoint
        ...     def close(self):
        ...         pass
        >>> config = load_config()
        >>> Bench(config, IdealDriver(config)).status.state
        'holding'
    """

    def connect(self) -> float | None:
        """Open the link to the motor drives, without enabling them.

        Returns:
            The time-out in seconds after which the drives stop on their own, as they themselves
            report it, or None if it is off.
        """

    def read(self, now: float) -> Feedback | None:
        """Read the drives, without waiting for them.

        Args:
            now: The time of this tick.

        Returns:
            The latest reading, or None if there is none.
        """

    def enable(self, now: float, setpoint: Setpoint) -> None:
        """Clear the drives' faults, and power them.

        A drive may have restarted, so confirm its time-out again before it is powered. That may
        take several ticks, while `Feedback.faults` says what is outstanding. The supervisor refuses
        the clear after 1 s, and nothing may be powered later than that. A driver that takes so
        long may have a method `cancel_enable(now)`, which is called when a clear is refused.

        Args:
            now: The time of this tick.
            setpoint: What the drives are to hold.
        """

    def write(self, now: float, setpoint: Setpoint) -> None:
        """Send a setpoint. This is called every tick, and only it may feed the drives' watchdog.

        Args:
            now: The time of this tick.
            setpoint: The motion to follow until the next comes.
        """

    def close(self) -> None:
        """Stop the motors, and close the link."""
