"""Where named values lie in a kernel's flat row of numbers."""

from __future__ import annotations

from collections.abc import Mapping

from armwright.type_aliases import Array, Nest


class Columns:
    """The one layout by which a kernel writes a row and its caller reads it.

    Args:
        widths: How many numbers each name has, in order. None stands for a single number, which
            is read without an axis of its own.
    """

    def __init__(self, widths: Mapping[str, int | None]) -> None:
        self._places: dict[str, slice | int] = {}
        first = 0
        for name, width in widths.items():
            self._places[name] = first if width is None else slice(first, first + width)
            first += 1 if width is None else width
        self.width = first

    def __contains__(self, name: str) -> bool:
        return name in self._places

    def arrange(self, values: Mapping[str, Nest]) -> list[Nest]:
        """Return the values in the row's order. Those with no place in it are left out."""
        return [values[name] for name in self._places]

    def read(self, rows: Array, name: str) -> Array:
        """Return a view of one name's numbers, in one row or in many."""
        return rows[..., self._places[name]]
