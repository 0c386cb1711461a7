"""Finding the line whose indentation keeps a YAML text from being parsed.

The parser stops where the text no longer makes sense, which is often a line or two later. So the
lines before that point are each tried at other depths, to see which change mends the text.
"""

from __future__ import annotations

import collections
import itertools
import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from armwright.parsing.blocks import spaces
from armwright.parsing.errors import InputError, Place

_KEY_OR_ITEM = re.compile(r"\s*(-(\s|$)|[^\s\[{#][^#]*?:(\s|$))")
_OPENS_A_BLOCK = re.compile(r"[^#]*:(\s+&\S+)?\s*(#.*)?$")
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

    def doubt(self) -> tuple[float, ...]:
        """Less for a likelier repair. A section's title is less often misplaced than its keys."""
        is_title = bool(_OPENS_A_BLOCK.match(self.line.text))
        shift = abs(self.depth - self.line.depth)
        return self.lines_unread, self.odd_steps, is_title, shift, self.line.number, -self.depth


def indentation_error(text: str, file: str, stopped_at: int) -> InputError | None:
    """The mistake in indentation that stopped the parser at this line, if that is the cause."""
    lines = [
        _Line(number, line)
        for number, line in enumerate(re.split(r"\r\n|\r|\n", text), 1)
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
    repairs = sorted(_repairs(excerpt, suspects, _usual_step(lines)), key=_Repair.doubt)
    return _advice(repairs, file) if repairs else None


def _with_parents(read: list[_Line], suspects: list[_Line]) -> list[_Line]:
    """The suspects, after one line from each of the blocks that are open above them."""
    excerpt = list(suspects)
    for line in reversed(read[: -len(suspects)]):
        if line.depth < excerpt[0].depth or len(excerpt) == len(suspects):
            excerpt.insert(0, line)
    return excerpt


def _repairs(excerpt: list[_Line], suspects: list[_Line], step: int) -> Iterator[_Repair]:
    stopped_at = suspects[-1].number
    if _first_bad_line(excerpt) != stopped_at:
        return  # The excerpt does not show the same fault as the whole text.
    depths = {line.depth for line in excerpt}
    depths |= {0, *(depth + more for depth in depths for more in (2, step))}
    for line, depth in itertools.product(suspects, depths):
        if _KEY_OR_ITEM.match(line.text) and depth != line.depth:
            moved = _Line(line.number, " " * depth + line.text.lstrip(" "))
            changed = [moved if other is line else other for other in excerpt]
            if (bad_line := _first_bad_line(changed)) > stopped_at:
                lines_unread = sum(other.number >= bad_line for other in excerpt)
                yield _Repair(lines_unread, _odd_steps(changed, step), line, depth)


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
    fix = f"Indent it by {spaces(best.depth)}." if best.depth else "Remove its indentation."
    as_likely = [other for other in repairs[1:] if other.doubt()[:2] == best.doubt()[:2]]
    for other in as_likely[:2]:
        which = "it" if other.line is best.line else f"line {other.line.number} instead"
        fix += f" Or indent {which} by {spaces(other.depth)}."
    amount = "too far" if best.line.depth > best.depth else "too little"
    return Place(file, best.line.number).error(
        f"not valid YAML: this line is indented {amount}, by {spaces(best.line.depth)}", fix
    )
