"""Finding the line whose indentation keeps a YAML text from being parsed.

The parser stops where the text no longer makes sense, which is often a line or two later. So the
lines before that point are each tried at other depths, to see which change fixes the text.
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
_MOST_CHECKED = 5  # How many equally likely repairs are checked.
_SUSPECTS = 8  # The lines up to the parser's error that are tried.
_LINES_AFTER = 4  # The lines after the parser's error that a repair is tried with.
_MOST_ADVISED = 3  # The repairs that a message offers.
_MOST_CHARACTERS = 5000  # The most text that is parsed again for each try.


class _Line(NamedTuple):
    """A line of the text, and its number, counted from 1."""

    number: int
    text: str

    @property
    def depth(self) -> int:
        return len(self.text) - len(self.text.lstrip(" "))

    @property
    def is_item(self) -> bool:
        return self.text.lstrip().startswith("-")

    @property
    def opens_a_block(self) -> bool:
        return bool(_OPENS_A_BLOCK.match(self.text))


class _Flaws(NamedTuple):
    """What is still wrong with a text after a repair. Less is better, in this order."""

    lines_unread: int = 0
    """How many lines come at or after the parser's next error."""
    odd_steps: int = 0


class _Repair(NamedTuple):
    """A line at another depth, and how well the text reads with it."""

    line: _Line
    depth: int
    lines_under: tuple[_Line, ...] = ()
    """The lines that move with it."""
    flaws: _Flaws = _Flaws()

    def moved_lines(self) -> dict[int, _Line]:
        """Return the lines that the repair changes, as they are afterwards, by line number."""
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
        """Return a key that sorts the likelier repairs first."""
        is_item_at_margin = self.depth == 0 and self.line.is_item
        # A block's heading is less often misplaced than its keys.
        is_title = self.line.opens_a_block
        shift = abs(self.depth - self.line.depth)
        return (*self.flaws, is_item_at_margin, is_title, shift, self.line.number, -self.depth)


def indentation_error(
    text: str, file: str, stopped_at: int, is_valid: Callable[[str], bool] | None = None
) -> InputError | None:
    """Return the mistake in indentation that stopped the parser at a line, if that is the cause.

    Several repairs may give valid YAML. `is_valid` tells which of those texts make sense too.
    """
    lines = [
        _Line(number, line)
        for number, line in enumerate(_LINE_END.split(text), 1)
        if line.strip() and not line.lstrip().startswith("#")
    ]
    read = [line for line in lines if line.number <= stopped_at]
    last_two = read[-2:]
    if error := _special_space_error(last_two, file):
        return error
    if len(last_two) < 2 or not all(_KEY_OR_ITEM.match(line.text) for line in last_two):
        return None  # Moving a line would only hide a missing colon.
    suspects = read[-_SUSPECTS:]
    excerpt = _with_parents(read, suspects) + lines[len(read) : len(read) + _LINES_AFTER]
    if sum(len(line.text) for line in excerpt) > _MOST_CHARACTERS:
        return None
    repairs = sorted(_repairs(lines, excerpt, suspects), key=_Repair.doubt)
    likeliest = [repair for repair in repairs if repair.flaws == repairs[0].flaws]
    if is_valid and len(likeliest) > 1:
        checked = likeliest[:_MOST_CHECKED]
        likeliest = [repair for repair in checked if is_valid(repair.applied_to(text))] or likeliest
    return _advice(likeliest, file) if likeliest else None


def _special_space_error(lines: list[_Line], file: str) -> InputError | None:
    """Return the error for the first line that is indented with anything but plain spaces."""
    for line in lines:
        margin = line.text.removesuffix(line.text.lstrip())
        if margin.strip(" "):
            found = "a tab" if "\t" in margin else "a no-break or other special space"
            return Place(file, line.number).error(
                f"not valid YAML: the indentation of this line holds {found}",
                "Indent it with plain spaces, as far as the lines that it belongs with.",
            )
    return None


def _with_parents(read: list[_Line], suspects: list[_Line]) -> list[_Line]:
    """Return the suspects, after one line from each of the blocks that are open above them."""
    excerpt = list(suspects)
    for line in reversed(read[: -len(suspects)]):
        if line.depth < excerpt[0].depth or len(excerpt) == len(suspects):
            excerpt.insert(0, line)
    return excerpt


def _repairs(lines: list[_Line], excerpt: list[_Line], suspects: list[_Line]) -> Iterator[_Repair]:
    """Yield each move of a suspect line that lets the parser read further into the excerpt."""
    step = _usual_step(lines)
    stopped_at = suspects[-1].number
    if _first_bad_line(excerpt) != stopped_at:
        return  # The excerpt does not show the same fault as the whole text.
    depths = {line.depth for line in excerpt}
    depths |= {0, *(depth + more for depth in depths for more in (2, step))}
    for line, depth in itertools.product(suspects, depths):
        if not _KEY_OR_ITEM.match(line.text) or depth == line.depth:
            continue
        repairs = [_Repair(line, depth)]
        if lines_under := _lines_under(line, lines):
            repairs.append(_Repair(line, depth, lines_under))
        for repair in repairs:
            moved = repair.moved_lines()
            changed = [moved.get(other.number, other) for other in excerpt]
            bad_line = _first_bad_line(changed)
            if bad_line > stopped_at:
                lines_unread = sum(other.number >= bad_line for other in excerpt)
                yield repair._replace(flaws=_Flaws(lines_unread, _odd_steps(changed, step)))


def _lines_under(title: _Line, lines: list[_Line]) -> tuple[_Line, ...]:
    """Return the lines of the block that a line opens, if it opens one."""
    if not title.opens_a_block:
        return ()
    below = (line for line in lines if line.number > title.number)
    return tuple(itertools.takewhile(lambda line: line.depth > title.depth, below))


def _first_bad_line(lines: list[_Line]) -> float:
    """Return the line at which the parser stops: 0 if it is unknown, and infinity if none."""
    try:
        for _ in YAML(typ="safe", pure=True).parse("\n".join(line.text for line in lines)):
            pass
    except MarkedYAMLError as error:
        return lines[min(int(error.problem_mark.line), len(lines) - 1)].number
    except (YAMLError, AssertionError):
        return 0
    return math.inf


def _usual_step(lines: list[_Line]) -> int:
    """Return by how many spaces the file most often indents a block."""
    steps = collections.Counter(
        below.depth - above.depth
        for above, below in itertools.pairwise(lines)
        if below.depth > above.depth and not above.is_item
    )
    return max((2, 4, *steps), key=lambda step: steps[step])


def _odd_steps(lines: list[_Line], step: int) -> int:
    """Count the empty or unusually indented blocks, and the lines that are unexpectedly deeper."""
    count = 0
    for above, below in itertools.pairwise(lines):
        dash_width = 2 if above.text.lstrip().startswith("- ") else 0
        deeper = below.depth - above.depth
        if above.opens_a_block:
            is_usual_step = deeper == dash_width + step
            is_list_level_with_key = below.is_item and deeper == dash_width
            is_odd = not is_usual_step and not is_list_level_with_key
        else:
            is_odd = deeper > (0 if below.is_item else dash_width)
        if is_odd:
            count += 1
    return count


def _advice(repairs: list[_Repair], file: str) -> InputError:
    """Return the error that blames the first repair's line, and offers the other repairs too."""
    best = repairs[0]
    fix = f"{_instruction(best, best.line).capitalize()}."
    for other in repairs[1:_MOST_ADVISED]:
        fix += f" Or else {_instruction(other, best.line)}."
    if best.line.depth == 0:
        problem = "this line is not indented"
    else:
        amount = "too far" if best.line.depth > best.depth else "too little"
        problem = f"this line is indented {amount} (it starts with {spaces(best.line.depth)})"
    return Place(file, best.line.number).error(f"not valid YAML: {problem}", fix)


def _instruction(repair: _Repair, blamed: _Line) -> str:
    """Put a repair into words, for an error at the `blamed` line."""
    is_blamed = repair.line is blamed
    which = "it" if is_blamed else f"line {repair.line.number}"
    if repair.depth:
        words = f"indent {which} by {spaces(repair.depth)} in all"
    else:
        words = "remove its indentation" if is_blamed else f"remove the indentation of {which}"
    return f"{words}, and move the lines under it with it" if repair.lines_under else words
