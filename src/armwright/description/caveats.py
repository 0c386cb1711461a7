"""What a reader found in a file and could not put into the model.

These are records rather than finished warnings, because an arm file may still lock the joint or
narrow the limit that they are about. `caveat_warnings` words the ones that remain.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from armwright.errors import InputError, Place


@dataclass(frozen=True)
class Omission:
    """Something that changes the physics or the limits, and that the model leaves out."""

    what: str
    """Names the cause in the file's own words, and completes "the model leaves out ..."."""
    effect: str
    """A clause that says what happens instead, or what the user can do."""
    place: Place
    joints: tuple[str, ...] | None = None
    """The joints that it acts on. None stands for the whole arm."""
    is_position_servo: bool = field(default=False, kw_only=True)
    """Whether it is an MJCF servo, which is not left out where a drive takes its place."""


@dataclass(frozen=True)
class OtherLimit:
    """A limit that a file states for a joint, besides the one that the model takes."""

    source: str
    """What states it, such as "<safety_controller>"."""
    joint: str
    key: str
    """The field of `Joint` that it competes with, such as "range" or "max_torque"."""
    lower: float
    upper: float
    place: Place


@dataclass(frozen=True)
class Flaw:
    """A mistake that other programs ignore. The file loads, but its dynamics are refused."""

    place: Place
    problem: str
    fix: str
    link: str | None = None
    """The link whose mass is in doubt, if the flaw affects nothing else.

    Such a flaw matters only if the link moves.
    """

    @classmethod
    def from_error(cls, error: InputError, link: str | None = None) -> Flaw:
        """Return a flaw that defers this error."""
        return cls(Place(error.file, error.line, error.key), error.problem, error.fix, link)

    def error(self) -> InputError:
        """Return the error to raise when the flaw matters."""
        return self.place.error(self.problem, self.fix)
