"""The verification matrix in the terminal."""

from __future__ import annotations

from rich.console import Console
from rich.text import Text

from armwright.cli.output import aligned, plain
from armwright.verification import StudyResult, matrix
from armwright.verification.campaign import words
from armwright.verification.remedies.advice import cure_line, first_cure

_STYLES = {"pass": "green", "expected": "yellow", "fail": "bold red", "unexpected": "bold red"}
_HEAD = ("requirement", "worst joint", "value", "limit", "margin")


def print_matrix(result: StudyResult) -> None:
    """Columns line up across cases, and a narrow terminal wraps lines but never cuts a number."""
    console = Console(soft_wrap=True)
    cells = [list(matrix.worst_cells(case).values()) for case in result.cases]
    worst = matrix.campaign_cells(result.campaign) if result.campaign else []
    rows = {c: _columns(c) for case_cells in (*cells, worst) for c in case_cells}
    head, *lines = (f"  {line}" for line in aligned([_HEAD, *rows.values()], left=2))
    line_of = dict(zip(rows, lines, strict=True))

    def table(shown: list[matrix.Cell]) -> None:
        if shown:
            console.print(Text(head, "dim"))
        for cell in shown:
            console.print(Text.assemble(line_of[cell], "  ", (cell.verdict, _STYLES[cell.status])))

    console.print(Text(plain(result.title), "bold"))
    for case, case_cells in zip(result.cases, cells, strict=True):
        style = _STYLES["fail" if not case.as_expected else "pass" if case.passed else "expected"]
        verdict = (matrix.case_verdict(case), style)
        console.print(Text.assemble("\n", (plain(case.name), "bold"), ": ", verdict))
        for fault in case.faults:
            console.print(Text(plain(f"  {fault}"), style))
        table(case_cells)
        if not case.as_expected and (cure := first_cure(result, case)):
            console.print(Text(plain(f"  {cure_line(cure)}")))
    if campaign := result.campaign:
        verdict = ("passes", _STYLES["pass"]) if campaign.passed else ("fails", _STYLES["fail"])
        console.print(Text.assemble("\n", ("campaign, at its worst", "bold"), ": ", verdict))
        table(worst)
        for line in (words.coverage(campaign), *words.conclusions(campaign), words.CAVEAT):
            console.print(Text(plain(f"  {line}")))
        for name, found in campaign.worst.items():
            if name in campaign.failures:
                faults = "".join(
                    f"; {fault}" for fault in found.result.faults if fault.kind == name
                )
                console.print(Text(plain(f"  {name}{faults}. Replay with: {found.options}")))
    if result.not_checked:
        console.print(Text("\nNot checked", "bold"))
    for item in result.not_checked:
        console.print(Text(plain(f"  {item}."), _STYLES["expected"]))
    word = ("PASS", "bold green") if result.passed else ("FAIL", "bold red")
    console.print(Text.assemble("\n", word, "  ", plain(matrix.summary(result))))


def _columns(cell: matrix.Cell) -> tuple[str, ...]:
    limit = cell.limit.replace("≤", "<=").replace("≥", ">=")
    return cell.requirement, cell.joint, cell.value, limit, cell.margin
