"""A class that a file names, and whose code is not run until something needs it."""

from __future__ import annotations

from pathlib import Path

from armwright.errors import Place
from armwright.files.input_record import current_inputs
from armwright.files.reading import MEGABYTE, read_bytes
from armwright.user_code.loader import run_for_class
from armwright.user_code.quiet import without_output


class DeferredClass:
    """A user's class, as its file was when this object was made.

    Making it only reads the file. Two are equal only if they belong to one record of inputs, such
    as a study's, so that a cache never serves a class whose file or helpers have been edited.

    Args:
        path: The Python file.
        name: The class's name.
        place: Where the class is named.
        what: What the class is, such as "drive", for messages.

    Attributes:
        loaded: The class, once `load` has been called.
        key: What two must share to be equal.
    """

    def __init__(self, path: Path, name: str, place: Place, *, what: str) -> None:
        self.loaded: type | None = None
        self._source = read_bytes(path, MEGABYTE)
        self._path = path.absolute()
        self._name = name
        self._place = place
        self._what = what
        self._inputs = current_inputs()
        self.key = (self._inputs, self._path, name, self._source)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DeferredClass) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)

    def __deepcopy__(self, memo: object) -> DeferredClass:
        return self

    def __getstate__(self) -> dict[str, object]:
        """Leave the class behind, since `pickle` could not find it by its name."""
        return vars(self) | {"loaded": None}

    def load(self) -> type:
        """Return the class. The first call runs the file, and records the files that it reads."""
        if self.loaded is None:
            with self._inputs.recording(), without_output():
                self.loaded = run_for_class(
                    self._path, self._source, self._name, self._place, what=self._what
                )
        return self.loaded
