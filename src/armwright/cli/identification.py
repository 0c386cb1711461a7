"""A fit in the terminal."""

from __future__ import annotations

from typing import Any

from armwright.cli.output import aligned, say


def print_fit(fit: dict[str, Any]) -> None:
    estimates = (
        [fit["payload"]] * bool(fit["payload"]) + fit["damping"] + fit["friction"] + fit["inertial"]
    )
    rows = [
        (e["name"], f"{e['value']:.4g}", f"{e['uncertainty']:.2g}")
        for e in estimates
        if e["is_excited"]
    ]
    for line in aligned([("parameter, in SI", "value", "+/-"), *rows], left=1):
        say(line)
    say(
        "\nA link's parameter includes all that acts just like it, such as the mass of outer links."
    )
    say(
        "Not excited, and so kept near the file's values: "
        f"{', '.join(fit['not_excited']) or 'none'}."
    )
    say(f"The logged torque runs {1000 * fit['torque_lead']:.2g} ms ahead of the motion.\n")
    for label in ("fit", "check"):
        for log in fit[label]:
            say(
                f"{label}: {log['log']}: torque error {log['rms_error']:.3g} RMS, out "
                f"of {log['rms_torque']:.3g}"
            )
    for notice in fit["notices"]:
        say(f"notice: {notice}.", error=True)
