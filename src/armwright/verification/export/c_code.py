"""Writing the traced law into the C templates."""

from __future__ import annotations

import logging
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2

import armwright
from armwright.compiler.c_source import CWriter
from armwright.compiler.program import Program
from armwright.errors import InputError, Place, quoted
from armwright.files.reading import MEGABYTE, is_file, read_bytes
from armwright.files.writing import write_outputs
from armwright.simulation.deployed import trace_deployed
from armwright.simulation.results import method_of
from armwright.verification.stability import judged
from armwright.verification.study import located, read_study

VERSION = 1
_log = logging.getLogger(__name__)
_MEASURED = [f"measured->{name}" for name in ("t", "q", "qd", "torque", "payload")]
_REFERENCE = [f"reference->{name}" for name in ("q", "qd", "qdd")]


def export_c(
    path: str | os.PathLike[str],
    folder: str | os.PathLike[str],
    set: Mapping[str, Any] | None = None,
    *,
    name: str | None = None,
) -> list[Path]:
    """Write the law of the study as written, with no case's changes, as NAME.h and NAME.c.

    The files are C99 that allocates nothing and needs only libm. Both are written, or neither.
    Gives their paths.
    """
    study = read_study(Path(path), set or {})
    case, name = study.base, _identifier(study.path.stem, name)
    with located(case.document):
        run = case.simulator(case.integrator, ()).run()
    if not run.compiled:
        raise (
            case.document.child("controller")
            .child("type")
            .error(
                f"this law can't be written as C: {run.notices[0].rpartition('. So ')[0]}",
                "Make it traceable.",
            )
        )
    if failures := judged(case, run)[0].failures:
        _log.warning("warning: the study as written fails %s.", ", ".join(failures))
    setup, writer = case.setup, CWriter()
    takes_payload = (
        setup.controller.payload == "known" and "plant.payload" in method_of(run).parameters
    )
    with Program() as program:
        trace_deployed(program, setup, takes_payload)
        outputs = ["command->demand", "command->torque", "state->values"]
        step = writer.body(program, [*_MEASURED, *_REFERENCE, "state->values"], outputs)
        state_size = program.output_shapes[-1][0]
    with Program() as program:
        for part in setup.move.at(program.input()):
            program.output(part)
        # Fused, so that a jump in acceleration falls on the tick that it did in the simulation.
        move = writer.body(program, ["t"], _REFERENCE, fused=True)
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters["comment"] = _comment
    values = {"study": study, "setup": setup, "name": name, "step": step, "move": move}
    values |= {"version": VERSION, "release": armwright.__version__, "tables": writer.tables()}
    values |= {"state_size": state_size, "takes_payload": takes_payload}
    texts = {
        Path(folder, f"{name}.{ending}"): templates.get_template(f"law.{ending}.jinja").render(
            values
        )
        for ending in "hc"
    }
    for file in texts:
        study.check_output(file)
        if is_file(file) and b"Written by Armwright" not in read_bytes(file, 64 * MEGABYTE)[:2000]:
            raise Place(str(file)).error(
                "is a file that no export wrote", "Give another folder, or another name."
            )
    write_outputs({file: text.encode() for file, text in texts.items()}, make_folder=True)
    return list(texts)


def _identifier(stem: str, given: str | None) -> str:
    if given is None:
        name = re.sub(r"[^a-z0-9]+", "_", stem.lower()).strip("_")[:40]
        return name if name[:1].isalpha() and name != "math" else f"law_{name}".strip("_")
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,39}", given):
        raise InputError(
            f"{quoted(given)} is not a name in C",
            "Give up to 40 letters, digits and underscores, with a letter first.",
            key="name",
        )
    if given.lower() == "math":
        raise InputError("would hide C's own math.h", "Give another name.", key="name")
    return given


def _comment(text: object) -> str:
    """Text that stays inside a comment: one line of ASCII, with no delimiter or trigraph."""
    line = str(text)[:200].encode("unicode_escape").decode()
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", line) + " " * line.endswith("\\")
