"""A run's signals as a file, the way that a real arm logs them."""

from __future__ import annotations

import io
from pathlib import Path

import numpy as np

from armwright.errors import Place
from armwright.files.writing import write_output
from armwright.mechanics.arm import inputs_of
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array

_OTHER_FORMATS = """
    .mat .npy .npz .h5 .hdf .hdf5 .nc .pkl .pickle .pt .tdms .parquet .feather .arrow .xls .xlsx
    .ods .db .db3 .sqlite .mcap .bag .mf4 .ulg .json .jsonl .yaml .yml .toml .xml .urdf .xacro .mjcf
    .tsv .html .htm .pdf .png .jpg .svg .gz .bz2 .xz .zst .zip .tar .7z .py .m
""".split()  # noqa: SIM905  (As a list it would take fifty lines.)


def write_log(path: Path, setup: Setup, t: Array, q: Array, torque: Array) -> None:
    """Write CSV, under any name that does not promise another format."""
    if path.suffix.casefold() in _OTHER_FORMATS:
        raise Place(str(path)).error(
            f"a log is written as CSV, and {path.suffix} names another format",
            f"Name it {path.stem.removesuffix('.csv')}.csv. For another format, save the run's "
            "t, measured and torque with that format's own library.",
        )
    numbers = range(1, len(setup.arm.joint_names) + 1)
    header = ",".join(["time", *(f"q{j}" for j in numbers), *(f"tau{j}" for j in numbers)])
    text = io.BytesIO()
    np.savetxt(text, np.column_stack([t, q, torque]), "%.10g", ",", header=header, comments="")
    write_output(path, text.getvalue(), inputs=inputs_of(setup.arm))
