"""The live status of an arm, and the gate's table, in the terminal."""

from __future__ import annotations

import contextlib
import math
import signal

from rich.console import Console
from rich.live import Live
from rich.text import Text

from armwright.cli.output import aligned, plain, say
from armwright.runtime import Config, Event, GateResult, Status, Teleop

_TONES = {"estop": "bold white on red", "fault": "bold white on red", "watchdog": "bold yellow"}
_BAR = 21


def print_gate(result: GateResult) -> None:
    checks = result.checks.values()
    rows = [["check", *result._probes, "limit", ""]]
    rows += [
        [
            c.name,
            *(c._shown(f.value) for f in c.drivers.values()),
            c._bound,
            "pass" if c.passed else "FAIL",
        ]
        for c in checks
    ]
    for line in aligned(rows, 1):
        say(line.rstrip())
    for check in (check for check in checks if not check.passed):
        say(f"\n{check.name}: {check.detail}.")
    say(f"\n{'PASS' if result.passed else 'FAIL'}: {result.summary}")


def watch(teleop: Teleop) -> None:
    """Until Ctrl-C or SIGTERM. Off a terminal, it prints only the events."""
    console, shown = Console(highlight=False), 0.0
    statuses, config = teleop.statuses(), teleop.config
    for name in {"SIGTERM", "SIGTSTP"} & signal.Signals.__members__.keys():  # And Ctrl-Z.
        signal.signal(signal.Signals[name], signal.default_int_handler)
    with (
        contextlib.suppress(KeyboardInterrupt),
        Live(console=console, auto_refresh=False, transient=True) as live,
    ):
        start = teleop.status.time

        def tell(events: tuple[Event, ...]) -> None:
            for event in events:
                who = f"{event.source}: " if event.source else ""
                line = plain(f"{max(event.time - start, 0):8.2f} s  {who}{event.text}")
                console.print(Text(line), soft_wrap=True)

        console.print(
            Text(plain(f"Armed '{config.arm.name}' on {config.driver.type}. Ctrl-C stops it.")),
            soft_wrap=True,
        )
        tell(teleop.first_events)
        for status in statuses:
            tell(status.events)
            if console.is_terminal and status.time - shown > 0.1:
                live.update(_panel(config, status), refresh=True)
                shown = status.time
    for ending in (signal.SIGTERM, signal.SIGINT):  # The arm is braking.
        signal.signal(ending, signal.SIG_IGN)


def _panel(config: Config, status: Status) -> Text:
    arm, timing, rows = config.arm, status.timing, []
    for j, name in enumerate(arm.joint_names):
        scale, unit = (180 / math.pi, "deg") if arm.joint_types[j] == "revolute" else (1000, "mm")
        (low, high), q = config.limits.range[j], status.q[j]
        at = (
            round((_BAR - 1) * min(max((q - low) / (high - low), 0), 1))
            if high - low < math.inf
            else _BAR // 2
        )
        bar = f"[{'-' * at}|{'-' * (_BAR - 1 - at)}]"
        rows.append(
            [
                name,
                bar,
                f"{scale * q:z7.1f} {unit:3}",
                f"{scale * status.qd[j]:z7.1f} {unit + '/s':5}",
            ]
        )
    x, y, z = 1000 * arm.pose(status.q)[:3, 3]
    lines = [
        f"  {status.mode} mode, control: {status.holder or 'nobody'}",
        *aligned(rows, 2),
        f"tool    x {x:z.0f}  y {y:z.0f}  z {z:z.0f} mm",
        f"limits  {', '.join(status.limits) or 'none'}",
        f"loop    {1000 * timing.busy:.2f} ms of {1000 * config.period:g}, "
        f"worst {1000 * timing.worst_busy:.2f}, {timing.late_ticks} of {timing.ticks} ticks late",
        *status.errors,
    ]
    return Text.assemble(
        "\n",
        (f" {status.state.upper()} ", _TONES.get(status.state, "bold green")),
        plain("\n".join(lines)),
    )
