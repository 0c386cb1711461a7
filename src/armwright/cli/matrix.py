"""The verification matrix in the terminal."""

from __future__ import annotations

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from armwright.cli.output import plain
from armwright.verification import StudyResult, matrix

_STYLES = {"pass": "green", "expected": "yellow", "fail": "bold red", "unexpected": "bold red"}
_HEAD = ("requirement", "worst joint", "value", "limit", "margin")


def print_matrix(result: StudyResult) -> None:
    """Columns line up across cases, and a narrow terminal wraps lines but never cuts a number."""
    console = Console(soft_wrap=True)
    cells = [list(matrix.worst_cells(case).values()) for case in result.cases]
    rows = {c: _columns(c) for case_cells in cells for c in case_cells}
    widths = [max(map(cell_len, column)) for column in zip(_HEAD, *rows.values(), strict=True)]

    def line(columns: tuple[str, ...]) -> str:
        gaps = [" " * (width - cell_len(text)) for text, width in zip(columns, widths, strict=True)]
        left = [text + gap for text, gap in zip(columns[:2], gaps, strict=False)]
        right = [gap + text for text, gap in zip(columns[2:], gaps[2:], strict=True)]
        return "  " + "  ".join(left + right)

    console.print(Text(plain(result.title), "bold"))
    for case, case_cells in zip(result.cases, cells, strict=True):
        style = _STYLES["fail" if not case.as_expected else "pass" if case.passed else "expected"]
        verdict = (matrix.case_verdict(case), style)
        console.print(Text.assemble("\n", (plain(case.name), "bold"), ": ", verdict))
        for fault in case.faults:
            console.print(Text(plain(f"  {fault}"), style))
        if case_cells:
            console.print(Text(line(_HEAD), "dim"))
        for cell in case_cells:
            console.print(
                Text.assemble(line(rows[cell]), "  ", (cell.verdict, _STYLES[cell.status]))
            )
    word = ("PASS", "bold green") if result.passed else ("FAIL", "bold red")
    console.print(Text.assemble("\n", word, "  ", plain(matrix.summary(result))))


def _columns(cell: matrix.Cell) -> tuple[str, ...]:
    limit = cell.limit.replace("≤", "<=").replace("≥", ">=")
    return tuple(map(plain, (cell.requirement, cell.joint, cell.value, limit, cell.margin)))
