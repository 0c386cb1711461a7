"""A study's verification matrix in the terminal."""

from __future__ import annotations

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

from armwright.cli.output import align_columns, printable
from armwright.verification import Campaign, CaseResult, StudyResult, matrix
from armwright.verification.campaign import summary_text
from armwright.verification.remedies.advice import cure_line, first_cure, hardware_lines
from armwright.verification.step_outcomes import StepOutcome, step_outcomes, steps_summary

_STYLES = {
    "pass": "green",
    "expected": "yellow",
    "fail": "bold red",
    "unexpected": "bold red",
    "unjudged": "dim",
}
_HEADINGS = ("requirement", "worst joint", "value", "limit", "margin")
_STEP_HEADINGS = ("step", "holds", "start", "takes")
_MOST_STEPS = 12
_LONGEST_NAME = 30  # In the terminal's columns.


class _Tables:
    """Prints the cells of a study in several tables, whose columns line up with each other."""

    def __init__(self, console: Console, all_cells: list[matrix.Cell]) -> None:
        self._console = console
        rows = {cell: _row(cell) for cell in all_cells}
        self._heading, *lines = align_columns([_HEADINGS, *rows.values()], left=2)
        self._line_by_cell = dict(zip(rows, lines, strict=True))

    def print(self, cells: list[matrix.Cell]) -> None:
        """Print some of the cells as one table."""
        if cells:
            self._console.print(Text(f"  {self._heading}", "dim"))
        for cell in cells:
            verdict = (cell.verdict, _STYLES[cell.status])
            where = (printable(f"  {cell.where}" if cell.where else ""), "dim")
            self._console.print(Text.assemble(f"  {self._line_by_cell[cell]}  ", verdict, where))


def print_matrix(result: StudyResult) -> None:
    """Print a study's verdicts. A narrow terminal wraps the lines, but never cuts a number."""
    console = Console(soft_wrap=True)
    cells_by_case = [list(matrix.worst_cells(case).values()) for case in result.cases]
    campaign_cells = matrix.campaign_cells(result.campaign) if result.campaign else []
    case_cells = [cell for cells in cells_by_case for cell in cells]
    tables = _Tables(console, [*case_cells, *campaign_cells])

    console.print(Text(printable(result.title), "bold"))
    for case, cells in zip(result.cases, cells_by_case, strict=True):
        style = _case_style(case)
        _print_verdict(console, printable(case.name), matrix.case_verdict(case), style)
        for fault in case.faults:
            _print_indented(console, str(fault), style)
        tables.print(cells)
        if contact := matrix.contact_line(case):
            _print_indented(console, contact)
        _print_steps(console, case, lists_all=case is result.cases[0])
        if case.as_expected:
            continue
        for line in hardware_lines(case, result):
            _print_indented(console, line)
        if cure := first_cure(result, case):
            _print_indented(console, cure_line(cure))

    if campaign := result.campaign:
        verdict = "passes" if campaign.passed else "fails"
        style = _STYLES["pass" if campaign.passed else "fail"]
        _print_verdict(console, "campaign, at its worst", verdict, style)
        tables.print(campaign_cells)
        _print_campaign_findings(console, campaign)

    if result.not_checked:
        console.print(Text("\nNot checked", "bold"))
    for item in result.not_checked:
        _print_indented(console, f"{item}.", _STYLES["expected"])
    overall = ("PASS", "bold green") if result.passed else ("FAIL", "bold red")
    console.print(Text.assemble("\n", overall, "  ", printable(matrix.summary(result))))


def _print_steps(console: Console, case: CaseResult, *, lists_all: bool) -> None:
    """Print the steps that fail. With `lists_all`, a short job has all its steps listed."""
    outcomes = step_outcomes(case)
    if not outcomes:
        return
    failed = [outcome for outcome in outcomes if outcome.has_failed]
    listed = outcomes if lists_all and len(outcomes) <= _MOST_STEPS else failed[:_MOST_STEPS]
    heading, *lines = align_columns([_STEP_HEADINGS, *map(_step_row, listed)], left=2)
    if listed:
        console.print(Text(f"\n  {heading}", "dim"))
    for outcome, line in zip(listed, lines, strict=True):
        verdict = (outcome.verdict, _STYLES[outcome.status])
        failures = f": {', '.join(outcome.failures)}" if outcome.failures else ""
        console.print(Text.assemble(f"  {line}  ", verdict, printable(failures)))
    if len(listed) < len(outcomes) or len(outcomes[0].by_cycle) > 1:
        _print_indented(console, steps_summary(case, outcomes, _MOST_STEPS))


def _step_row(outcome: StepOutcome) -> tuple[str, ...]:
    step = outcome.first
    held = ", ".join(step.held) or "-"
    times = (f"{step.start:.2f} s", f"{step.end - step.start:.2f} s")
    return _shortened(step.name), _shortened(held), *times


def _shortened(name: str) -> str:
    """Return a name that fits its column, on one line."""
    name = " ".join(name.split())
    if cell_len(name) <= _LONGEST_NAME:
        return name
    return f"{set_cell_size(name, _LONGEST_NAME - 3)}..."


def _print_campaign_findings(console: Console, campaign: Campaign) -> None:
    """Print what a campaign covered and found, and how to replay each failure's worst run."""
    for line in (
        summary_text.coverage(campaign),
        *summary_text.conclusions(campaign),
        summary_text.CAVEAT,
    ):
        _print_indented(console, line)
    for name, worst in campaign.worst.items():
        if name in campaign.failures:
            faults = "".join(f"; {fault}" for fault in worst.result.faults if fault.kind == name)
            _print_indented(console, f"{name}{faults}. Replay with: {worst.options}")


def _case_style(case: CaseResult) -> str:
    if not case.as_expected:
        return _STYLES["fail"]
    return _STYLES["pass" if case.passed else "expected"]


def _print_verdict(console: Console, title: str, verdict: str, style: str) -> None:
    console.print(Text.assemble("\n", (title, "bold"), ": ", (verdict, style)))


def _print_indented(console: Console, text: str, style: str = "") -> None:
    console.print(Text(printable(f"  {text}"), style))


def _row(cell: matrix.Cell) -> tuple[str, ...]:
    limit = cell.limit.replace("≤", "<=").replace("≥", ">=")
    return cell.requirement, cell.joint, cell.value, limit, cell.margin
