"""A study's verification matrix in the terminal."""

from __future__ import annotations

from rich.console import Console
from rich.text import Text

from armwright.cli.output import align_columns, printable
from armwright.verification import Campaign, CaseResult, StudyResult, matrix
from armwright.verification.campaign import summary_text
from armwright.verification.remedies.advice import cure_line, first_cure, hardware_lines

_STYLES = {"pass": "green", "expected": "yellow", "fail": "bold red", "unexpected": "bold red"}
_HEADINGS = ("requirement", "worst joint", "value", "limit", "margin")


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
            self._console.print(Text.assemble(f"  {self._line_by_cell[cell]}  ", verdict))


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
        if case.as_expected:
            continue
        for line in hardware_lines(case):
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
