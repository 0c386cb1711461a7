"""A run's signals as a file, the way that a real arm logs them."""

from __future__ import annotations

import io
from pathlib import Path

import numpy as np

from armwright.compiler import Array
from armwright.parsing import write_output
from armwright.simulation.setup import Setup


def write_log(path: Path, setup: Setup, t: Array, q: Array, torque: Array) -> None:
    numbers = range(1, len(setup.arm.joint_names) + 1)
    header = ",".join(["time", *(f"q{j}" for j in numbers), *(f"tau{j}" for j in numbers)])
    text = io.BytesIO()
    np.savetxt(text, np.column_stack([t, q, torque]), "%.10g", ",", header=header, comments="")
    write_output(path, text.getvalue())
