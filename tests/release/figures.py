"""The verdicts and figures in a result, and how far each may move."""

import math
import re
from typing import NamedTuple


class Tolerance(NamedTuple):
    relative: float
    absolute: float


USUAL = Tolerance(relative=1e-7, absolute=1e-10)
LOOP_MARGIN = r"(phase_margin|gain_margin|disk_margin|crossover)"
FITTED = r"\.(inertial|damping|friction|fit|check)\[|\.torque_lead|\.payload\.(value|uncertainty)"
# The first pattern that is found in a figure's path decides. DEVELOPERS.md gives the reasons.
TOLERANCES = {
    r"\.limit$": USUAL,
    LOOP_MARGIN + r".*\.margin$": Tolerance(relative=3e-3, absolute=3e-3),
    r"\.effects\." + LOOP_MARGIN: Tolerance(relative=3e-3, absolute=3e-3),
    LOOP_MARGIN: Tolerance(relative=3e-3, absolute=1e-10),
    r"spectral_radius": Tolerance(relative=1e-3, absolute=0),
    FITTED: Tolerance(relative=1e-5, absolute=2e-6),
}

# Prose may be reworded, paths depend on the machine, and a search may take another way.
PROSE = {
    *("notices", "warnings", "left_out", "no_dynamics", "collision_not_checked"),
    *("detail", "summary", "problem", "fix", "message", "system-out"),
}
NOT_FIGURES = PROSE | {"files", "searched", "set"}
LABELS = ("name", "program", "log", "requirement", "joint")


def figures_of(value, path=""):
    """Return each figure by its path, such as `cases[loaded].metrics.overshoot`.

    The objects in a list are told apart by their names, so that new ones may come between them.
    """
    figures = {}
    if isinstance(value, dict):
        for key, item in value.items():
            inner = f"{path}.{key}" if path else key
            if key == "faults":
                figures[inner] = sorted({fault["kind"] for fault in item})
            elif key not in NOT_FIGURES:
                figures |= figures_of(item, inner)
            if key == "cases":
                figures[inner] = [case["name"] for case in item]
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        for item in value:
            label = ", ".join(str(item[key]) for key in LABELS if key in item)
            rest = {key: item[key] for key in item if key not in LABELS}
            figures |= figures_of(rest, f"{path}[{label}]")
    else:
        figures[path] = value
    return figures


def tolerance_of(path):
    for pattern, tolerance in TOLERANCES.items():
        if re.search(pattern, path):
            return tolerance
    return USUAL


def changed_figures(recorded, current):
    """Return a sentence for each recorded figure that is gone or has moved. New ones pass."""
    problems = []
    for path, old in recorded.items():
        if path not in current:
            problems.append(f"{path}: it was {old!r}, and is gone")
        elif not _agrees(old, current[path], tolerance_of(path)):
            problems.append(f"{path}: it was {old!r}, and is now {current[path]!r}")
    return problems


def _agrees(old, new, tolerance):
    """Counts, verdicts and text must be equal. Only what was a float has a tolerance."""
    if isinstance(old, list):
        if not isinstance(new, list) or len(old) != len(new):
            return False
        return all(_agrees(*pair, tolerance) for pair in zip(old, new, strict=True))
    if isinstance(old, float) and type(new) in (int, float):
        if math.isnan(old):
            return math.isnan(new)
        return math.isclose(old, new, rel_tol=tolerance.relative, abs_tol=tolerance.absolute)
    return old == new and isinstance(old, bool) == isinstance(new, bool)
