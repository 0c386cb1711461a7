"""Writing the traced law into the C templates."""

from __future__ import annotations

import logging
import re
from collections.abc import Mapping
from pathlib import Path

import jinja2

import armwright
from armwright.compiler.c_source import CWriter, c_string
from armwright.compiler.program import Program
from armwright.errors import InputError, Place, quoted
from armwright.files.reading import MEGABYTE, is_file, read_bytes
from armwright.files.writing import write_outputs
from armwright.simulation import Run
from armwright.simulation.exported_tick import (
    TickInputs,
    steps_begun,
    tick_inputs,
    trace_exported_tick,
)
from armwright.simulation.results import method_of
from armwright.simulation.setup import Setup
from armwright.type_aliases import FilePath
from armwright.verification.case import Case, errors_placed_in
from armwright.verification.export.job_tables import cycle_time, exported_steps
from armwright.verification.run_verdict import judge_run
from armwright.verification.study import read_study

VERSION = 1
_log = logging.getLogger(__name__)

# The C expressions that the traced inputs and outputs stand for, in their order.
_MEASURED = [f"measured->{name}" for name in ("t", "q", "qd", "torque", "payload")]
_REFERENCE = [f"reference->{name}" for name in ("q", "qd", "qdd")]
_COMMAND_FIELDS = {
    "torque": ["command->demand", "command->torque"],
    "position": ["command->position"],
    "velocity": ["command->velocity"],
}

_SIGNATURE = b"Written by Armwright"
"""The text in both templates' first comment. Only a file that has this text is replaced."""
_SIGNATURE_WITHIN = 2000
_LONGEST_COMMENT = 200


def export_c(
    path: FilePath,
    folder: FilePath,
    set: Mapping[str, object] | None = None,
    *,
    name: str | None = None,
) -> list[Path]:
    """Write the law of a study as written, with no case's changes, as NAME.h and NAME.c.

    The files are C99 that allocates nothing and needs only libm. Both are written, or neither.
    They hold the reference too, and for a job its steps and what each grasps, releases and
    presses with. The code takes the force sensor's wrench if the law reads it.
    If the study as written fails, a warning is logged and the files are still written.

    Args:
        path: The study's YAML file.
        folder: Where the files go. It is made if it does not exist.
        set: New values by dotted key, as `verify` takes them.
        name: The name of the files, and the prefix of every name in them. The default comes from
            the name of the study's file.

    Returns:
        The paths of the header and of the source.

    Raises:
        InputError: If the study or the name is wrong, if the law can't be traced, or if a file
            that no export wrote is in the way.

    Example:
        >>> import armwright as aw
        >>> from armwright.verification import write_example
        >>> (study,) = write_example("pick-and-place")
        >>> [path.as_posix() for path in aw.export_c(study, "firmware", name="lift")]
        ['firmware/lift.h', 'firmware/lift.c']
    """
    study = read_study(Path(path), set or {})
    case = study.base
    name = _default_name(study.path.stem) if name is None else _checked_name(name)
    run = _run_compiled(case)
    if failures := judge_run(case, run).result.failures:
        _log.warning("warning: the study as written fails %s.", ", ".join(failures))
    takes_payload = (
        case.setup.controller.payload == "known" and "plant.payload" in method_of(run).parameters
    )
    takes = tick_inputs(case.setup, takes_payload)
    if takes.wrench and not case.setup.has_forces:
        _log.warning(
            "warning: the law reads the force sensor, but nothing pushes on the arm in the study "
            "as written. Add plant.forces, or an obstacle with `contact`, to verify its response."
        )
    values: dict[str, object] = {
        "study": study,
        "setup": case.setup,
        "name": name,
        "version": VERSION,
        "release": armwright.__version__,
        "takes": takes,
        **_traced_code(case.setup, takes),
    }
    if job := case.setup.job:
        values |= {"steps": exported_steps(job), "cycle_time": cycle_time(job)}
    templates = _templates()
    contents = {}
    for suffix in ("h", "c"):
        text = templates.get_template(f"law.{suffix}.jinja").render(values)
        contents[Path(folder, f"{name}.{suffix}")] = text.encode()
    for file in contents:
        study.check_output(file)
        _refuse_other_file(file)
    write_outputs(contents, make_folder=True)
    return list(contents)


def _run_compiled(case: Case) -> Run:
    """Run the case, and refuse a law that had to be called from Python."""
    with errors_placed_in(case.document):
        run = case.simulator(case.integrator, ()).run()
    if not run.compiled:
        obstacle = method_of(run).obstacle
        law = case.document.child("controller").child("type")
        raise law.error(f"this law can't be written as C: {obstacle}", "Make it traceable.")
    return run


def _traced_code(setup: Setup, takes: TickInputs) -> dict[str, str | int]:
    """Return the C of one tick and of the move, and what they need, by the templates' names."""
    writer = CWriter()
    measured = [*_MEASURED, "measured->wrench"] if takes.wrench else _MEASURED
    reference = [*_REFERENCE, "reference->press"] if takes.press else _REFERENCE
    outputs = [*_COMMAND_FIELDS[setup.output], "state->values"]
    with Program() as program:
        trace_exported_tick(program, setup, takes)
        step = writer.body(program, [*measured, *reference, "state->values"], outputs)
        state_size = program.output_shapes[outputs.index("state->values")][0]
    with Program() as program:
        wanted = setup.move.at(program.input())
        for part in wanted:
            program.output(part)
        if takes.press:
            program.output(wanted.press)
        # Fuse multiply-adds, so that an acceleration jump falls on the same tick as in simulation.
        move = writer.body(program, ["t"], reference, fused=True)
    code: dict[str, str | int] = {"step": step, "move": move, "state_size": state_size}
    if setup.job is not None:
        with Program() as program:
            program.output(steps_begun(setup.job, program.input()))
            code["steps_begun"] = writer.body(program, ["t"], ["count"])
    return code | {"tables": writer.tables()}


def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters["comment"] = _comment
    templates.filters["c_string"] = c_string
    return templates


def _refuse_other_file(file: Path) -> None:
    if is_file(file) and _SIGNATURE not in read_bytes(file, 64 * MEGABYTE)[:_SIGNATURE_WITHIN]:
        raise Place(str(file)).error(
            "is a file that no export wrote", "Give another folder, or another name."
        )


def _default_name(stem: str) -> str:
    name = re.sub(r"[^a-z0-9]+", "_", stem.lower()).strip("_")[:40]
    if name[:1].isalpha() and name != "math":
        return name
    return f"law_{name}".strip("_")


def _checked_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,39}", name):
        raise InputError(
            f"{quoted(name)} is not a name in C",
            "Give up to 40 letters, digits and underscores, with a letter first.",
            key="name",
        )
    if name.lower() == "math":
        raise InputError("would hide C's own math.h", "Give another name.", key="name")
    return name


def _comment(text: object) -> str:
    """Return text that stays inside a comment: one line of ASCII, with no delimiter or trigraph."""
    line = str(text)[:_LONGEST_COMMENT].encode("unicode_escape").decode()
    line = re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", line)  # Splits */, /* and ??.
    return f"{line} " if line.endswith("\\") else line  # A last backslash would join two lines.
