"""Which bracket, quote or comment is left open, in a program that does not parse.

A parser notices a missing brace only much later, so the indentation serves as a hint here.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from armwright.lab.errors import ProgramError

TYPES = ("int", "double", "bool", "matrix", "void")
_CLOSING = {"(": ")", "[": "]", "{": "}"}
_OPENING = {")": "(", "]": "["}
# Unlike the parser's lexer, this takes any text.
_WORD = re.compile(r"""//[^\n]*|/\*.*?(?:\*/|\Z)|"(?:[^"\\\n]|\\.)*"|'[{}]'|\w+|\S""", re.DOTALL)


class _Word(NamedTuple):
    """A line that starts inside ( ) or [ ] continues the one before, and has its `indent`."""

    text: str
    line: int
    column: int
    indent: int
    starts_line: bool

    def error(self, message: str) -> ProgramError:
        return ProgramError(message, self.line, self.column)

    def error_after(self, message: str) -> ProgramError:
        return ProgramError(message, self.line, self.column + len(self.text))


def unpaired(text: str, line: int, column: int) -> ProgramError | None:
    """The unpaired thing that explains why the parser failed at this place, if there is one."""
    words, comments = _words_of(text)
    for word in words:
        if word.text == '"' and word.line == line:
            return word.error('This text never ends. Close it with " on the same line.')
    if error := _unpaired_bracket(words, (line, column)):
        return error
    error = _unpaired_brace(words)
    if error is None or (error.line or 0) > line:
        return None
    for comment in comments:
        holds_a_brace = comment.text.count("{") != comment.text.count("}")
        if comment.text.startswith("/*") and "/*" in comment.text[2:] and holds_a_brace:
            return comment.error("This comment runs on into the next one. Close it with */.")
    return error


def _words_of(text: str) -> tuple[list[_Word], list[_Word]]:
    """The code, and the comments."""
    words: list[_Word] = []
    comments: list[_Word] = []
    depth = 0
    indent = 0
    line = 1
    line_start = 0
    position = 0
    for found in _WORD.finditer(text):
        if newlines := text.count("\n", position, found.start()):
            line += newlines
            line_start = text.rindex("\n", position, found.start()) + 1
        position = found.start()
        column = position - line_start + 1
        if found[0].startswith(("//", "/*")):
            comments.append(_Word(found[0], line, column, indent, starts_line=False))
            continue
        if found[0] in ("{", "}"):
            depth = 0
        starts_line = depth == 0 and (not words or words[-1].line < line)
        if starts_line:
            indent = len(text[line_start:position].expandtabs(4))
        words.append(_Word(found[0], line, column, indent, starts_line))
        if found[0] in ("(", "["):
            depth += 1
        elif found[0] in _OPENING:
            depth = max(depth - 1, 0)
    return words, comments


def _unpaired_bracket(words: list[_Word], failure: tuple[int, int]) -> ProgramError | None:
    """A ( or a [ can't stay open past a brace, so only the stretch around the failure counts."""
    opened: list[_Word] = []
    for word in words:
        place = (word.line, word.column)
        if word.text in ("{", "}"):
            if place >= failure:
                break
            opened.clear()
        elif word.text in ("(", "["):
            opened.append(word)
        elif word.text in _OPENING:
            partner = _OPENING[word.text]
            if opened and opened[-1].text == partner:
                opened.pop()
            elif opened and not _is_balanced(words, opened[-1].text):
                break
            elif word.line == failure[0]:
                return word.error(f"This '{word.text}' has no '{partner}'. Remove it, or add one.")
            else:
                return None
    opened = [word for word in opened if (word.line, word.column) < failure]
    if not opened:
        return None
    bracket = opened[-1].text
    culprit = next((word for word in words if (word.line, word.column) == failure), None)
    if culprit and culprit.text == "{" and _is_balanced(words, bracket):
        return culprit.error("A '{' does not belong here. Write a vector or a matrix as [1; 2].")
    return opened[-1].error(f"This '{bracket}' is never closed. Add a '{_CLOSING[bracket]}'.")


def _unpaired_brace(words: list[_Word]) -> ProgramError | None:
    """In the first function whose braces do not pair up."""
    start = 0
    depth = 0
    for i, word in enumerate(words):
        if _starts_function(words, i):
            if depth == 0:
                start = i
            elif word.indent > words[start].indent and _is_balanced(words, "{"):
                return word.error("A function can't be inside another one. Move it out.")
            else:
                return _missing_close(words[start:i])
        if word.text == "{":
            depth += 1
        elif word.text == "}":
            depth -= 1
        if depth < 0:
            return _extra_close(words[start : i + 1])
    return _missing_close(words[start:]) if depth else None


def _is_balanced(words: list[_Word], bracket: str) -> bool:
    texts = [word.text for word in words]
    return texts.count(bracket) == texts.count(_CLOSING[bracket])


def _starts_function(words: list[_Word], i: int) -> bool:
    """As in `void f(...)`, with no semicolon after it."""
    if words[i].text not in TYPES or i + 2 >= len(words) or words[i + 2].text != "(":
        return False
    for j in range(i + 3, len(words)):
        if words[j].text in ("(", "{", "}", ";"):
            return words[j].text == "{" and words[j - 1].text == ")"
    return False


def _missing_close(words: list[_Word]) -> ProgramError:
    """The block that lacks its } ends where the lines first go back to its own indentation."""
    opened: list[_Word] = []
    is_indented = any(word.indent > words[0].indent for word in words)
    last = words[0]
    for word in words:
        if is_indented and opened and word.starts_line and _is_outside(word, opened[-1]):
            break
        if word.text == "{":
            opened.append(word)
        elif word.text == "}":
            opened.pop()
        last = word
    return last.error_after(
        f"A '}}' is missing after this line. The '{{' on line {opened[-1].line} is never closed."
    )


def _is_outside(word: _Word, brace: _Word) -> bool:
    if word.text in ("}", "case", "default"):
        return word.indent < brace.indent
    if word.text == "else":  # It keeps the space that came after its }.
        return word.indent <= brace.indent + 1
    return word.indent <= brace.indent


def _extra_close(words: list[_Word]) -> ProgramError:
    """The odd } is the first that is indented further than its {, or else the last of all."""
    opened: list[_Word] = []
    odd = len(words) - 1
    for i, word in enumerate(words):
        if word.text == "{":
            opened.append(word)
        elif word.text == "}" and (not opened or word.indent > opened.pop().indent):
            odd = i
            break
    brace = words[odd]
    level = [word for word in words[:odd] if word.indent <= brace.indent]
    if brace.starts_line and level and level[-1].text in (")", "else", "do", "="):
        return level[-1].error_after(
            f"A '{{' is missing here. The '}}' on line {brace.line} has nothing to close."
        )
    return brace.error("This '}' has no '{'. Remove it, or add the '{' that it should close.")
