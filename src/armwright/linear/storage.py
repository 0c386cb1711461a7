"""A model in a .npz or a .mat file. Arrays have time along their first axis in both."""

from __future__ import annotations

import io
import os
from pathlib import Path
from typing import Any

import numpy as np

from armwright.errors import InputError, Place
from armwright.files.input_record import InputFiles
from armwright.files.reading import MEGABYTE, read_bytes
from armwright.files.writing import check_output, write_output
from armwright.linear.model import PARTS, Model

VERSION = 1
_NAMES = ("state_names", "input_names", "output_names")


def save(model: Model, path: str | os.PathLike[str]) -> None:
    path, content = Path(path), io.BytesIO()
    check_output(path, (".npz", ".mat"), model._inputs)
    data: dict[str, Any] = {key: getattr(model, key) for key in ("t", *PARTS, "interpolation")}
    data |= {"version": VERSION, "dt": model.dt or 0.0}
    data |= {"is_tustin": int(model._is_tustin), "first_sample": model._first_sample}
    if path.suffix.casefold() == ".npz":
        np.savez_compressed(content, **data, **{key: getattr(model, key) for key in _NAMES})
    else:
        from scipy.io import savemat

        cells = {key: np.array(getattr(model, key), dtype=object) for key in _NAMES}
        savemat(content, data | cells, do_compression=True)
    write_output(path, content.getvalue())


def load_model(path: str | os.PathLike[str]) -> Model:
    """Read what `Model.save` wrote."""
    from scipy.io import loadmat

    path, place = Path(path), Place(str(path))
    content = io.BytesIO(read_bytes(path, 2000 * MEGABYTE))
    try:
        data = dict(np.load(content)) if path.suffix.casefold() == ".npz" else loadmat(content)
        if (version := data["version"].item()) != VERSION:
            raise place.error(f"has version {version}", "Upgrade Armwright to read it.")
        t = data["t"].ravel()
        names = {key: [str(np.ravel(name)[0]) for name in data[key].ravel()] for key in _NAMES}
        n, m, p = map(len, names.values())
        shapes = ((n, n), (n, m), (p, n), (p, m), (n,), (n,), (m,), (p,))
        parts: dict[str, Any] = {
            key: data[key].reshape(len(t), *s) for key, s in zip(PARTS, shapes, strict=True)
        }
        return Model(
            t,
            interpolation=str(data["interpolation"].item()),
            dt=data["dt"].item() or None,
            _is_tustin=bool(data["is_tustin"].item()),
            _first_sample=int(data["first_sample"].item()),
            _inputs=InputFiles([path]),
            **parts | names,
        )
    except InputError as error:
        raise place.error(error.problem, error.fix) from None
    except Exception as error:  # NumPy, SciPy and zipfile each have their own.
        raise place.error(
            f"is not a saved model ({error!r})", "Give a file that Model.save wrote."
        ) from None
