"""A sizing in the terminal: a table of rows for each joint."""

from __future__ import annotations

import math
import shlex
from collections.abc import Mapping
from pathlib import Path

from armwright.cli.output import align_columns, say
from armwright.errors import Place, match
from armwright.files.writing import path_from
from armwright.parsing import units
from armwright.parsing.entry import Entry
from armwright.settings.changes import as_yaml
from armwright.verification.campaign.results import shell_options
from armwright.verification.sizing.results import Candidate, SizedJoint, Sizing

MOST_ROWS = 10
"""How many passing rows a joint's table shows, and how many failing ones."""

_HEADINGS = ("row", "price", "mass", "peak", "RMS", "speed", "inertia ratio")
_QUANTITIES = {"max_torque": "torque", "max_velocity": "velocity", "armature": "inertia"}
_MOST_LACKS = 3


def print_sizing(sizing: Sizing) -> None:
    """Print each joint's rows and holding torque, and then the verdict."""
    for joint in sizing.joints:
        say(f"{joint.name}: {joint.choice.name if joint.choice else 'nothing is chosen'}")
        _print_rows(joint)
        say(f"  {_holding(joint)}")
        if joint.replaced:
            say(f"  {_replaced(joint)}")
        if joint.max_velocity is not None:
            unit = units.JOINT_KINDS[joint.type]["velocity"].unit
            say(f"  The sized joint's max_velocity is {joint.max_velocity:.4g} {unit}.")
        say("")
    say("Peak, RMS and speed are the margins on each row's ratings.")
    say("A screened row was not checked for stability or collisions, nor in the whole campaign.")
    for item in sizing.not_checked:
        say(f"Not checked: {item}.")
    say(f"\n{'PASS' if sizing.passed else 'FAIL'}  {sizing.summary}")


def verify_command(study: Path, arm: Path, values: Mapping[str, str]) -> str:
    """Return the command that verifies a written arm. Its path starts at the study's folder."""
    others = {key: value for key, value in values.items() if not match(key, ["arm"])}
    path = as_yaml(Entry(path_from(study.parent, arm).as_posix(), Place()))
    return f"armwright verify {shlex.quote(str(study))} {shell_options({'arm': path, **others})}"


def _print_rows(joint: SizedJoint) -> None:
    shown = [*joint.passing[:MOST_ROWS], *_nearest_misses(joint)]
    heading, *lines = align_columns([_HEADINGS, *map(_cells, shown)], left=1)
    say(f"  {heading}")
    for line, candidate in zip(lines, shown, strict=True):
        say(f"  {line}  {_verdict(candidate, joint)}")
    total = len(joint.passing) + len(joint.failing)
    if len(shown) < total:
        say(f"  Of {total} rows, {len(joint.passing)} pass. --json lists them all.")


def _nearest_misses(joint: SizedJoint) -> list[Candidate]:
    """Return the failing rows that are most worth a look, in their own order."""

    def interest(candidate: Candidate) -> tuple[bool, float]:
        margins = (candidate.peak_margin, candidate.rms_margin, candidate.speed_margin)
        return candidate.is_verified, min(0.0, *margins)

    nearest = sorted(joint.failing, key=interest, reverse=True)[:MOST_ROWS]
    return [candidate for candidate in joint.failing if candidate in nearest]


def _cells(candidate: Candidate) -> tuple[str, ...]:
    ratio = candidate.inertia_ratio
    return (
        candidate.name,
        "-" if candidate.price is None else f"{candidate.price:.10g}",
        f"{candidate.mass:.4g} kg",
        _percent(candidate.peak_margin),
        _percent(candidate.rms_margin),
        _percent(candidate.speed_margin),
        f"{ratio:.0f}" if ratio >= 100 else f"{ratio:.3g}",
    )


def _percent(margin: float) -> str:
    if not math.isfinite(margin):
        return "-"
    return f"{100 * margin:+.{1 if abs(margin) < 0.1 else 0}f} %"


def _verdict(candidate: Candidate, joint: SizedJoint) -> str:
    if candidate == joint.choice:
        return "CHOSEN"
    if candidate.lacks:
        more = "; ..." if len(candidate.lacks) > _MOST_LACKS else ""
        return "; ".join(candidate.lacks[:_MOST_LACKS]) + more
    if joint.choice is None:
        return "passes the screen on this joint"
    return "passes" if candidate.is_verified else "passes the screen"


def _holding(joint: SizedJoint) -> str:
    unit = units.JOINT_KINDS[joint.type]["torque"].unit
    text = f"Holding the worst pose takes {round(joint.holding_torque, 9):.4g} {unit}"
    if not math.isclose(
        joint.holding_torque, joint.bare_holding_torque, rel_tol=1e-4, abs_tol=1e-9
    ):
        text += f" ({joint.bare_holding_torque:.4g} without the motors' masses)"
    if joint.choice is None:
        return f"{text}."
    text += f". {joint.choice.name} is rated for {joint.rated_torque:.4g}"
    return f"{text}." if joint.can_hold else f"{text}, so it CAN'T HOLD that pose continuously."


def _replaced(joint: SizedJoint) -> str:
    kinds = units.JOINT_KINDS[joint.type]
    values = [
        f"{key} of {value:.4g} {kinds[_QUANTITIES[key]].unit}"
        for key, value in joint.replaced.items()
    ]
    return f"A row replaces the arm's {' and '.join(values)}."
