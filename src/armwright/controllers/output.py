"""What a law's class says that it sends to the drives."""

from __future__ import annotations

import contextlib

from armwright.compiler.expression import TraceError
from armwright.controllers.settings import is_built_in
from armwright.description.drivetrain import COMMANDS, Command
from armwright.errors import InputError, folded, nearest, quoted
from armwright.user_code.exceptions import definition

_OTHER_WORDS: dict[str, Command] = {
    "pos": "position",
    "angle": "position",
    "angles": "position",
    "vel": "velocity",
    "velocities": "velocity",
    "speed": "velocity",
    "speeds": "velocity",
}
_LIKENESS = 0.7


def output_of(law: type) -> Command:
    """Return what a law commands. An `output` that names no command is the law's own business."""
    output = getattr(law, "output", None)
    return output if isinstance(output, str) and output in COMMANDS else "torque"


def check_output(law: type) -> None:
    """Refuse a misspelt `output`, and one that an inherited `step` does not give."""
    written = getattr(law, "output", None)
    output = output_of(law)
    meant = _command_meant_by(written)
    if meant not in (None, output):
        raise InputError(
            f"{law.__name__} has the unknown output {quoted(str(written))}",
            f'Write `output = "{meant}"`. If the attribute has another purpose, rename it.',
            key="controller.law",
        )
    author = next((parent for parent in law.__mro__ if "step" in vars(parent)), law)
    if is_built_in(author) and output_of(author) != output:
        raise InputError(
            f"{law.__name__} commands {output}, and the step() that it inherits from "
            f"{author.__name__} returns a {output_of(author)}",
            f"Give it a step() that returns a {output}, or remove its `output`.",
            key="controller.law",
        )


def check_output_of_instance(law: object) -> None:
    """Refuse a law that chooses its output when it is made, since the loop is built before that."""
    written = None
    latest = TraceError.latest
    with contextlib.suppress(Exception):  # It may be a property with another purpose.
        written = getattr(law, "output", None)
    TraceError.latest = latest
    meant = _command_meant_by(written)
    if meant not in (None, output_of(type(law))):
        raise definition(type(law), "__init__").error(
            f"{type(law).__name__} sets its output on the object, and only the class's counts",
            f'Write `output = "{meant}"` in the body of the class, outside its methods.',
        )


def _command_meant_by(written: object) -> str | None:
    """Return the command that a value spells or misspells, or None if it is something else."""
    if isinstance(written, tuple) and len(written) == 1:  # A stray comma.
        (written,) = written
    if not isinstance(written, str) or not written.strip().replace(" ", "_").isidentifier():
        return None
    return _OTHER_WORDS.get(folded(written)) or nearest(written, COMMANDS, _LIKENESS)
