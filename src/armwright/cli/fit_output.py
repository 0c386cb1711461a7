"""The result of `identify` in the terminal."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypedDict, cast

from armwright.cli.output import align_columns, say, say_notices
from armwright.type_aliases import Json


class _Estimate(TypedDict):
    name: str
    value: float
    uncertainty: float
    is_excited: bool


class _LogError(TypedDict):
    log: str
    rms_error: float
    rms_torque: float


class _Fit(TypedDict):
    """The part of a fit's JSON that is printed."""

    payload: _Estimate | None
    damping: list[_Estimate]
    friction: list[_Estimate]
    inertial: list[_Estimate]
    not_excited: list[str]
    torque_lead: float
    fit: list[_LogError]
    check: list[_LogError]
    notices: list[str]


def print_fit(data: Mapping[str, Json]) -> None:
    """Print the estimates and the errors in what `Fit.to_dict` gives."""
    fit = cast(_Fit, data)
    estimates = [*fit["damping"], *fit["friction"], *fit["inertial"]]
    if fit["payload"]:
        estimates.insert(0, fit["payload"])
    rows = [
        (estimate["name"], f"{estimate['value']:.4g}", f"{estimate['uncertainty']:.2g}")
        for estimate in estimates
        if estimate["is_excited"]
    ]
    for line in align_columns([("parameter, in SI", "value", "+/-"), *rows], left=1):
        say(line)
    say(
        "\nA link's parameter includes all that acts just like it, such as the mass of outer links."
    )
    not_excited = ", ".join(fit["not_excited"]) or "none"
    say(f"Not excited, and so kept near the file's values: {not_excited}.")
    say(f"The logged torque runs {1000 * fit['torque_lead']:.2g} ms ahead of the motion.\n")
    _print_log_errors("fit", fit["fit"])
    _print_log_errors("check", fit["check"])
    say_notices(fit["notices"])


def _print_log_errors(label: str, logs: list[_LogError]) -> None:
    for log in logs:
        error = f"torque error {log['rms_error']:.3g} RMS, out of {log['rms_torque']:.3g}"
        say(f"{label}: {log['log']}: {error}")
