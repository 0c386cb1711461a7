"""The numbers of the hardware test plan's step on forces and contact."""

from __future__ import annotations

from dataclasses import dataclass

from armwright.controllers import Admittance
from armwright.verification.case_result import CaseResult, case_of
from armwright.verification.contact_findings import has_a_press, stiffest_in_words, stiffness_of
from armwright.verification.report.job_tables import forces_table
from armwright.verification.report.tables import Column, Table, by_joint


@dataclass(frozen=True)
class ForcePlan:
    """What the step shows. A table may have no rows."""

    reads_the_sensor: bool
    presses: bool
    surfaces: Table
    stiffest: str | None
    pushes: Table
    thresholds: Table | None


def force_plan(cases: list[CaseResult], main: CaseResult) -> ForcePlan | None:
    """Return the step, with the surfaces and the pushes of all these cases, if they have any."""
    with_forces = [case for case in cases if case_of(case).setup.has_forces]
    if not with_forces:
        return None
    main = main if main in with_forces else with_forces[0]
    setup = case_of(main).setup
    surfaces = Table(["Case", "Surface", "Stiffness in the study, N/m"], [])
    pushes = Table(["Case", "Push"], [])
    for case in with_forces:
        own = case_of(case).setup
        rows = [[each.name, f"{stiffness_of(each):.6g}"] for each in own.surfaces]
        _add_rows(surfaces, case.name, rows)
        if table := forces_table(own):
            pushes = Table(["Case", *table.head], pushes.rows)
            _add_rows(pushes, case.name, table.rows)
    thresholds = None
    if setup.controller.collision_threshold is not None:
        column = Column(setup["controller.collision_threshold"], "torque")
        thresholds = by_joint(setup.arm, {"collision_threshold": column})
    stiffest = stiffest_in_words(main.margins, main.run)
    law = setup.controller.law
    return ForcePlan(
        reads_the_sensor=isinstance(law, type) and issubclass(law, Admittance),
        presses=any(has_a_press(case_of(case).setup) for case in with_forces),
        surfaces=surfaces,
        stiffest=stiffest,
        pushes=pushes,
        thresholds=thresholds,
    )


def _add_rows(table: Table, case: str, rows: list[list[str]]) -> None:
    """Add a case's rows, but for those that an earlier case has."""
    known = [row[1:] for row in table.rows]
    table.rows.extend([case, *row] for row in rows if row not in known)
