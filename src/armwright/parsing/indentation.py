"""Finding the line whose indentation keeps a YAML text from being parsed.

The parser stops where the text no longer makes sense, which is often a line or two later. So the
lines before that point are each tried at other depths, to see which change mends the text.
"""

from __future__ import annotations

import collections
import itertools
import math
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from armwright.errors import InputError, Place
from armwright.parsing.blocks import spaces

_KEY_OR_ITEM = re.compile(r"\s*(-(\s|$)|[^\s\[{#][^#]*?:(\s|$))")
_OPENS_A_BLOCK = re.compile(r"[^#]*:(\s+&\S+)?\s*(#.*)?$")
_LINE_END = re.compile(r"\r\n|\r|\n")
_MOST_CHECKED = 5  # Of the repairs that are as likely as each other.
_SUSPECTS = 8  # The lines up to the parser's error that are tried.
_LINES_AFTER = 4
_MOST_CHARACTERS = 5000  # Of the text that is parsed again for each try.


class _Line(NamedTuple):
    number: int
    text: str

    @property
    def depth(self) -> int:
        return len(self.text) - len(self.text.lstrip(" "))


class _Repair(NamedTuple):
    """A line at another depth, and how well the text reads with it."""

    lines_unread: float
    odd_steps: int
    line: _Line
    depth: int
    lines_under: tuple[_Line, ...] = ()
    """The lines that move with it."""

    def moved_lines(self) -> dict[int, _Line]:
        """By line number, the lines that it changes, as they are afterwards."""
        shift = self.depth - self.line.depth
        return {
            line.number: _Line(line.number, " " * (line.depth + shift) + line.text.lstrip(" "))
            for line in (self.line, *self.lines_under)
        }

    def applied_to(self, text: str) -> str:
        lines = _LINE_END.split(text)
        for line in self.moved_lines().values():
            lines[line.number - 1] = line.text
        return "\n".join(lines)

    def doubt(self) -> tuple[float, ...]:
        """Less for a likelier repair. A section's title is less often misplaced than its keys."""
        is_title = bool(_OPENS_A_BLOCK.match(self.line.text))
        shift = abs(self.depth - self.line.depth)
        is_item_at_margin = self.depth == 0 and self.line.text.lstrip().startswith("-")
        how_it_reads = (self.lines_unread, self.odd_steps)
        return *how_it_reads, is_item_at_margin, is_title, shift, self.line.number, -self.depth


def indentation_error(
    text: str, file: str, stopped_at: int, is_sound: Callable[[str], bool] | None = None
) -> InputError | None:
    """The mistake in indentation that stopped the parser at this line, if that is the cause.

    Several repairs may give valid YAML. `is_sound` tells which of those texts make sense too.
    """
    lines = [
        _Line(number, line)
        for number, line in enumerate(_LINE_END.split(text), 1)
        if line.strip() and not line.lstrip().startswith("#")
    ]
    read = [line for line in lines if line.number <= stopped_at]
    for line in read[-2:]:
        margin = line.text.removesuffix(line.text.lstrip())
        if margin.strip(" "):
            found = "a tab" if "\t" in margin else "a no-break or other special space"
            return Place(file, line.number).error(
                f"not valid YAML: the indentation of this line holds {found}",
                "Indent it with plain spaces, as far as the lines that it belongs with.",
            )
    if len(read) < 2 or not all(_KEY_OR_ITEM.match(line.text) for line in read[-2:]):
        return None  # Moving a line would only hide a missing colon.
    suspects = read[-_SUSPECTS:]
    excerpt = _with_parents(read, suspects) + lines[len(read) : len(read) + _LINES_AFTER]
    if sum(len(line.text) for line in excerpt) > _MOST_CHARACTERS:
        return None
    repairs = sorted(_repairs(lines, excerpt, suspects), key=_Repair.doubt)
    likeliest = [repair for repair in repairs if repair.doubt()[:2] == repairs[0].doubt()[:2]]
    if is_sound and len(likeliest) > 1:
        checked = likeliest[:_MOST_CHECKED]
        likeliest = [repair for repair in checked if is_sound(repair.applied_to(text))] or likeliest
    return _advice(likeliest, file) if likeliest else None


def _with_parents(read: list[_Line], suspects: list[_Line]) -> list[_Line]:
    """The suspects, after one line from each of the blocks that are open above them."""
    excerpt = list(suspects)
    for line in reversed(read[: -len(suspects)]):
        if line.depth < excerpt[0].depth or len(excerpt) == len(suspects):
            excerpt.insert(0, line)
    return excerpt


def _repairs(lines: list[_Line], excerpt: list[_Line], suspects: list[_Line]) -> Iterator[_Repair]:
    step = _usual_step(lines)
    stopped_at = suspects[-1].number
    if _first_bad_line(excerpt) != stopped_at:
        return  # The excerpt does not show the same fault as the whole text.
    depths = {line.depth for line in excerpt}
    depths |= {0, *(depth + more for depth in depths for more in (2, step))}
    for line, depth in itertools.product(suspects, depths):
        if not _KEY_OR_ITEM.match(line.text) or depth == line.depth:
            continue
        repairs = [_Repair(0, 0, line, depth)]
        if lines_under := _lines_under(line, lines):
            repairs.append(_Repair(0, 0, line, depth, lines_under))
        for repair in repairs:
            moved = repair.moved_lines()
            changed = [moved.get(other.number, other) for other in excerpt]
            if (bad_line := _first_bad_line(changed)) > stopped_at:
                lines_unread = sum(other.number >= bad_line for other in excerpt)
                odd_steps = _odd_steps(changed, step)
                yield repair._replace(lines_unread=lines_unread, odd_steps=odd_steps)


def _lines_under(title: _Line, lines: list[_Line]) -> tuple[_Line, ...]:
    """The lines of the block that a line opens, if it opens one."""
    if not _OPENS_A_BLOCK.match(title.text):
        return ()
    below = (line for line in lines if line.number > title.number)
    return tuple(itertools.takewhile(lambda line: line.depth > title.depth, below))


def _first_bad_line(lines: list[_Line]) -> float:
    try:
        for _ in YAML(typ="safe", pure=True).parse("\n".join(line.text for line in lines)):
            pass
    except MarkedYAMLError as error:
        return lines[min(int(error.problem_mark.line), len(lines) - 1)].number
    except (YAMLError, AssertionError):
        return 0
    return math.inf


def _usual_step(lines: list[_Line]) -> int:
    """By how much the file most often indents a block."""
    steps = collections.Counter(
        below.depth - above.depth
        for above, below in itertools.pairwise(lines)
        if below.depth > above.depth and not above.text.lstrip().startswith("-")
    )
    return max((2, 4, *steps), key=lambda step: steps[step])


def _odd_steps(lines: list[_Line], step: int) -> int:
    """How often a block is left empty or is indented unusually, or a line goes deeper unasked."""
    count = 0
    for above, below in itertools.pairwise(lines):
        from_item = 2 * above.text.lstrip().startswith("- ")
        deeper = below.depth - above.depth
        is_item = below.text.lstrip().startswith("-")
        if _OPENS_A_BLOCK.match(above.text):
            count += deeper - from_item != step and not (is_item and deeper == from_item)
        else:
            count += deeper > (0 if is_item else from_item)
    return count


def _advice(repairs: list[_Repair], file: str) -> InputError:
    best = repairs[0]
    fix = f"{_instruction(best, best.line).capitalize()}."
    for other in repairs[1:3]:
        fix += f" Or else {_instruction(other, best.line)}."
    if best.line.depth == 0:
        problem = "this line is not indented"
    else:
        amount = "too far" if best.line.depth > best.depth else "too little"
        problem = f"this line is indented {amount} (it starts with {spaces(best.line.depth)})"
    return Place(file, best.line.number).error(f"not valid YAML: {problem}", fix)


def _instruction(repair: _Repair, blamed: _Line) -> str:
    is_blamed = repair.line is blamed
    which = "it" if is_blamed else f"line {repair.line.number}"
    if repair.depth:
        words = f"indent {which} by {spaces(repair.depth)} in all"
    else:
        words = "remove its indentation" if is_blamed else f"remove the indentation of {which}"
    return f"{words}, and move the lines under it with it" if repair.lines_under else words
