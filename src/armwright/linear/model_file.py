"""A model in a .npz or a .mat file. Arrays have time along their first axis in both."""

from __future__ import annotations

import contextlib
import io
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from armwright.errors import InputError, Place
from armwright.files.input_record import InputFiles
from armwright.files.reading import MEGABYTE, read_bytes
from armwright.files.writing import check_output, write_output
from armwright.linear.snapshot import array_shapes
from armwright.type_aliases import Array

VERSION = 1
_MAX_BYTES = 2000 * MEGABYTE


class SavedModel(NamedTuple):
    """What a model's file holds. `arrays` has the matrices and offsets by name."""

    t: Array
    arrays: dict[str, Array]
    interpolation: str
    dt: float | None
    is_tustin: bool
    first_sample: int
    state_names: tuple[str, ...]
    input_names: tuple[str, ...]
    output_names: tuple[str, ...]


def write_model(model: SavedModel, path: Path, inputs: InputFiles | None) -> None:
    """Write a model in the format that the path's suffix names, and not over one of its inputs."""
    check_output(path, (".npz", ".mat"), inputs)
    data: dict[str, object] = {
        "t": model.t,
        **model.arrays,
        "interpolation": model.interpolation,
        "version": VERSION,
        "dt": model.dt or 0.0,
        "is_tustin": int(model.is_tustin),
        "first_sample": model.first_sample,
    }
    names = {
        "state_names": model.state_names,
        "input_names": model.input_names,
        "output_names": model.output_names,
    }
    content = io.BytesIO()
    if _is_npz(path):
        arrays = {key: np.asarray(value) for key, value in (data | names).items()}
        np.savez_compressed(content, **arrays)  # type: ignore[arg-type]  # No key is allow_pickle.
    else:
        from scipy.io import savemat

        cell_arrays = {key: np.array(value, dtype=object) for key, value in names.items()}
        savemat(content, data | cell_arrays, do_compression=True)
    write_output(path, content.getvalue())


@contextlib.contextmanager
def reading_model(path: Path) -> Iterator[SavedModel]:
    """Yield a file's content. An error in reading or using it is reported against the file."""
    from scipy.io import loadmat

    place = Place(str(path))
    content = io.BytesIO(read_bytes(path, _MAX_BYTES))
    try:
        yield _parse(dict(np.load(content)) if _is_npz(path) else loadmat(content))
    except InputError as error:
        raise place.error(error.problem, error.fix) from None
    except Exception as error:  # NumPy, SciPy and zipfile each raise their own types.
        raise place.error(
            f"is not a saved model ({error!r})", "Give a file that Model.save wrote."
        ) from None


def _parse(data: dict[str, Array]) -> SavedModel:
    """Restore the shapes and types, since a .mat file gives two or more axes to everything."""
    version = data["version"].item()
    if version != VERSION:
        raise InputError(f"has version {version}", "Upgrade Armwright to read it.")
    t = data["t"].ravel()
    state_names = _names(data["state_names"])
    input_names = _names(data["input_names"])
    output_names = _names(data["output_names"])
    shapes = array_shapes(len(state_names), len(input_names), len(output_names))
    return SavedModel(
        t=t,
        arrays={key: data[key].reshape(len(t), *shape) for key, shape in shapes.items()},
        interpolation=str(data["interpolation"].item()),
        dt=data["dt"].item() or None,
        is_tustin=bool(data["is_tustin"].item()),
        first_sample=int(data["first_sample"].item()),
        state_names=state_names,
        input_names=input_names,
        output_names=output_names,
    )


def _names(cells: Array) -> tuple[str, ...]:
    return tuple(str(np.ravel(cell)[0]) for cell in cells.ravel())


def _is_npz(path: Path) -> bool:
    return path.suffix.casefold() == ".npz"
