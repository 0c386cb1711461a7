"""The live status of an arm, and the gate's table, in the terminal."""

from __future__ import annotations

import contextlib
import math
import signal

from rich.console import Console
from rich.live import Live
from rich.text import Text

from armwright.cli.output import align_columns, printable, say
from armwright.runtime import Config, Event, GateResult, Status, Teleop
from armwright.runtime.drivers.driver_types import SIMULATED
from armwright.runtime.gate.checks import format_bound, format_value
from armwright.runtime.surroundings import unguarded_text

_STYLES = {"estop": "bold white on red", "fault": "bold white on red", "watchdog": "bold yellow"}
_BAR_WIDTH = 21  # In characters.
_REFRESH_PERIOD = 0.1  # In seconds.


def print_gate(result: GateResult) -> None:
    """Print each check's value on each driver, the reason for each failure, and the verdict."""
    rows = [["check", *SIMULATED, "limit", ""]]
    for check in result.checks.values():
        values = [format_value(check, finding.value) for finding in check.drivers.values()]
        rows.append([check.name, *values, format_bound(check), "pass" if check.passed else "FAIL"])
    for line in align_columns(rows, 1):
        say(line.rstrip())
    for check in result.checks.values():
        if not check.passed:
            say(f"\n{check.name}: {check.detail}.")
    say(f"\n{'PASS' if result.passed else 'FAIL'}: {result.summary}")


def watch(teleop: Teleop) -> None:
    """Show the arm's status until Ctrl-C or SIGTERM. Off a terminal, print only the events."""
    console = Console(highlight=False)
    statuses = teleop.statuses()
    config = teleop.config
    last_refresh = 0.0
    for name in ("SIGTERM", "SIGTSTP"):  # The second is Ctrl-Z, which Windows lacks.
        if name in signal.Signals.__members__:
            signal.signal(signal.Signals[name], signal.default_int_handler)
    with (
        contextlib.suppress(KeyboardInterrupt),
        Live(console=console, auto_refresh=False, transient=True) as live,
    ):
        start = teleop.status.time
        _print_line(console, f"Armed '{config.arm.name}' on {config.driver.type}. Ctrl-C stops it.")
        if unguarded := unguarded_text(config.arm):
            _print_line(console, f"Warning: {unguarded}.")
        _print_events(console, teleop.first_events, start)
        for status in statuses:
            _print_events(console, status.events, start)
            if console.is_terminal and status.time - last_refresh > _REFRESH_PERIOD:
                live.update(_panel(config, status), refresh=True)
                last_refresh = status.time
    for ending in (signal.SIGTERM, signal.SIGINT):  # Nothing may interrupt the arm's braking.
        signal.signal(ending, signal.SIG_IGN)


def _print_line(console: Console, line: str) -> None:
    console.print(Text(printable(line)), soft_wrap=True)


def _print_events(console: Console, events: tuple[Event, ...], start: float) -> None:
    for event in events:
        source = f"{event.source}: " if event.source else ""
        _print_line(console, f"{max(event.time - start, 0):8.2f} s  {source}{event.text}")


def _panel(config: Config, status: Status) -> Text:
    """Return the lines that are redrawn in place: the state, joints, tool, limits and timing."""
    arm = config.arm
    timing = status.timing
    rows = [_joint_row(config, status, joint) for joint in range(len(arm.joint_names))]
    x, y, z = 1000 * arm.pose(status.q)[:3, 3]
    lines = [
        f"  {status.mode} mode, control: {status.holder or 'nobody'}",
        *align_columns(rows, 2),
        f"tool    x {x:z.0f}  y {y:z.0f}  z {z:z.0f} mm",
        f"limits  {', '.join(status.limits) or 'none'}",
        f"loop    {1000 * timing.busy:.2f} ms of {1000 * config.period:g}, "
        f"worst {1000 * timing.worst_busy:.2f}, {timing.late_ticks} of {timing.ticks} ticks late",
        *status.errors,
    ]
    return Text.assemble(
        "\n",
        (f" {status.state.upper()} ", _STYLES.get(status.state, "bold green")),
        printable("\n".join(lines)),
    )


def _joint_row(config: Config, status: Status, joint: int) -> list[str]:
    is_revolute = config.arm.joint_types[joint] == "revolute"
    scale = 180 / math.pi if is_revolute else 1000
    unit = "deg" if is_revolute else "mm"
    lower, upper = config.limits.range[joint]
    return [
        config.arm.joint_names[joint],
        _range_bar(status.q[joint], lower, upper),
        f"{scale * status.q[joint]:z7.1f} {unit:3}",
        f"{scale * status.qd[joint]:z7.1f} {unit + '/s':5}",
    ]


def _range_bar(position: float, lower: float, upper: float) -> str:
    """Draw where a joint is in its range. A continuous joint is drawn in the middle."""
    column = _BAR_WIDTH // 2
    if upper - lower < math.inf:
        fraction = min(max((position - lower) / (upper - lower), 0), 1)
        column = round((_BAR_WIDTH - 1) * fraction)
    return f"[{'-' * column}|{'-' * (_BAR_WIDTH - 1 - column)}]"
