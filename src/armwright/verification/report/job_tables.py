"""The tables that describe what was run: its steps and parts, the obstacles and the pushes."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from armwright.description.obstacles import Contact
from armwright.description.shapes import Shape
from armwright.motion import Move, Step
from armwright.motion.job import job_plan
from armwright.simulation.setup import Setup
from armwright.simulation.timeline import settling_band
from armwright.verification.judged_study import JudgedStudy
from armwright.verification.report.tables import Table, distinct_tables


def job_tables(result: JudgedStudy) -> list[tuple[str, Table]]:
    """Return each table after its title. Of a case that differs, only the differences are given."""
    kinds = {
        "The job's steps, in SI": _steps_table,
        "Parts, in the tool's frame": _parts_table,
        "Obstacles, in the world": _obstacles_table,
        "External forces, in the world": forces_table,
    }
    titled = []
    for title, table_of in kinds.items():
        tables = distinct_tables(result, table_of)
        for names, table in tables:
            first = tables[0][1]
            if table is not first and _names_in(table) == _names_in(first):
                pairs = zip(table.rows, first.rows, strict=True)
                differing = Table(table.head, [row for row, other in pairs if row != other])
                titled.append((f"{title}: what differs in {names}", differing))
            else:
                is_shared = names == "; ".join(case.name for case in result.cases)
                titled.append((title if is_shared else f"{title}: {names}", table))
    return titled


def _names_in(table: Table) -> list[str]:
    return [row[0] for row in table.rows]


def _steps_table(setup: Setup) -> Table | None:
    if setup.job is None:
        return None
    plan = job_plan(setup.job)
    positions = setup.arm.pose(np.array([move.target for move in plan.moves]))[:, :3, 3]
    rows = []
    for number, (step, move) in enumerate(zip(plan.steps, plan.moves, strict=True)):
        band = settling_band(move, plan.travels[number])
        targets = ["", ""]
        if step.move is not None:
            targets = [_numbers(move.target, 4), _numbers(positions[number], 4)]
        bands = f"{_numbers(band[0] if np.ptp(band) == 0 else band, 2)}; {move.tool_band:g}"
        rows.append([step.name, "; ".join(_actions(step, move)), *targets, bands])
    head = ["Step", "What it does", "Joints' target", "Tool's target", "Bands of joints; of tool"]
    return Table(head, rows)


def _actions(step: Step, move: Move) -> Iterator[str]:
    """Yield what a step does, in the order in which it does it."""
    for verb, names in (("releases", step.release), ("grasps", step.grasp)):
        if names:
            yield f"{verb} {', '.join(names)}"
    if step.move is not None:
        yield f"{move.profile} in {move.duration:.4g} s"
        if len(move.via):
            yield f"via {_numbers(move.via, 4)}"
    if step.press is not None:
        yield f"presses with {_numbers(step.press)} N"
    if move.settle:
        yield f"{'holds still' if step.move is None else 'settles'} for {move.settle:.4g} s"
    if step.touch:
        yield f"may touch {', '.join(step.touch)}"


def _parts_table(setup: Setup) -> Table | None:
    if setup.job is None or not setup.job.parts:
        return None
    rows = []
    for name, part in setup.job.parts.items():
        inertia = "a point mass" if part.inertia is None else _numbers(part.inertia)
        solids = "a point"
        if part.collision is not None:
            solids = "; ".join(map(_shape_in_words, part.collision)) or "none"
        rows.append([name, _numbers(part.mass), _numbers(part.com), inertia, solids])
    return Table(["Part", "Mass, kg", "Centre of mass, m", "Inertia, kg m²", "Solids, m"], rows)


def _obstacles_table(setup: Setup) -> Table | None:
    if not setup.obstacles:
        return None
    rows = [
        [obstacle.name, _shape_in_words(obstacle.shape), ", ".join(obstacle.ignored_links)]
        for obstacle in setup.obstacles
    ]
    head = ["Obstacle", "Solid, m", "Links that may touch it"]
    if setup.surfaces:
        head.append("Contact with the tool's tip")
        for row, obstacle in zip(rows, setup.obstacles, strict=True):
            row.append(_contact_in_words(obstacle.contact))
    return Table(head, rows)


def _contact_in_words(contact: Contact | None) -> str:
    if contact is None:
        return "none"
    return (
        f"stiffness {_numbers(contact.stiffness)} N/m, damping {_numbers(contact.damping)} N s/m, "
        f"friction {_numbers(contact.friction)}"
    )


def forces_table(setup: Setup) -> Table | None:
    """Return a row for each of `plant.forces`, or None if there are none."""
    rows = [
        [
            str(number),
            str(force.frame),
            _numbers(force.force),
            _numbers(force.torque),
            _numbers(force.start),
            "the end" if force.end is None else _numbers(force.end),
        ]
        for number, force in enumerate(setup.plant.forces, start=1)
    ]
    head = ["Number", "Frame", "Force, N", "Torque, N m", "From, s", "To, s"]
    return Table(head, rows) if rows else None


def _shape_in_words(shape: Shape) -> str:
    centre = shape.X_LS[:3, 3]
    axis = shape.X_LS[:3, 2]
    if shape.type == "plane":
        return f"plane through {_numbers(centre)}, facing {_numbers(axis)}"
    if shape.type == "sphere":
        return f"sphere of radius {_numbers(shape.size[0])} at {_numbers(centre)}"
    if shape.type in ("capsule", "cylinder"):
        radius, half_length = shape.size
        start = _numbers(centre - half_length * axis)
        end = _numbers(centre + half_length * axis)
        return f"{shape.type} of radius {_numbers(radius)} from {start} to {end}"
    if shape.mesh is not None:
        what = f"mesh {shape.mesh.reference}, scaled by {_numbers(shape.mesh.scale)},"
    else:
        what = f"{shape.type} of size {_numbers(2 * np.array(shape.size))}"
    turned = ""
    if not np.allclose(shape.X_LS[:3, :3], np.eye(3)):
        turned = f", with x along {_numbers(shape.X_LS[:3, 0])} and z along {_numbers(axis)}"
    return f"{what} at {_numbers(centre)}{turned}"


def _numbers(values: ArrayLike, digits: int = 6) -> str:
    """Return a number or a list of them as text, without what rounding and solvers leave."""
    array = np.asarray(values, dtype=np.float64)
    if array.ndim:
        return f"[{', '.join(_numbers(item, digits) for item in array)}]"
    return f"{round(float(array), 7) + 0.0:.{digits}g}"
