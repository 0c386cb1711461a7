"""A named tuple that has one more field than it unpacks into."""

from __future__ import annotations

from typing import ClassVar, Self

from armwright.type_aliases import Scalar


class WithExtraField:
    """A base for a named tuple's subclass. The extra field is as fixed as the others are.

    Programs unpack a released named tuple, so it can't grow in the usual way. The subclass names
    the field in `_extra_field`, takes it by keyword, and has its default as a class attribute.
    """

    __slots__ = ()
    _extra_field: ClassVar[str]

    def __setattr__(self, name: str, value: object) -> None:
        is_a_users_subclass = "_extra_field" not in vars(type(self))
        if name == self._extra_field or not is_a_users_subclass:
            raise AttributeError(f"can't set the attribute {name!r}")
        super().__setattr__(name, value)

    def _replace(self, /, **changes: Scalar) -> Self:
        extra = changes.pop(self._extra_field, getattr(self, self._extra_field))
        replaced = super()._replace(**changes)  # type: ignore[misc]
        vars(replaced)[self._extra_field] = extra
        return replaced

    __replace__ = _replace
