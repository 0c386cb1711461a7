"""Which bracket, quote or comment is left open, in a program that does not parse.

A parser notices a missing brace only much later, so the indentation serves as a hint here.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from armwright.lab.errors import ProgramError
from armwright.lab.matrix_c.tree import Place

TYPES = ("int", "double", "bool", "matrix", "void")
_CLOSING = {"(": ")", "[": "]", "{": "}"}
_OPENING = {")": "(", "]": "["}
_BEFORE_A_BRACE = (")", "else", "do", "=")
# Unlike the parser's lexer, this takes any text.
_WORD = re.compile(r"""//[^\n]*|/\*.*?(?:\*/|\Z)|"(?:[^"\\\n]|\\.)*"|'[{}]'|\w+|\S""", re.DOTALL)


class _Word(NamedTuple):
    """A name, a number, a symbol, a quoted text or a comment.

    Attributes:
        indent: The indentation of its line. A line that starts inside ( ) or [ ] continues the one
            before, and has that line's indentation.
        starts_line: Whether it is the first word of a line that continues no other.
    """

    text: str
    line: int
    column: int
    indent: int
    starts_line: bool

    @property
    def place(self) -> Place:
        """Where the word starts."""
        return Place(self.line, self.column)

    def error(self, message: str) -> ProgramError:
        """Return an error that points at the word."""
        return ProgramError(message, self.line, self.column)

    def error_after(self, message: str) -> ProgramError:
        """Return an error that points just after the word."""
        return ProgramError(message, self.line, self.column + len(self.text))


def unpaired_error(text: str, failure: Place) -> ProgramError | None:
    """Return the error for an unpaired thing that explains the parser's failure, or None."""
    words, comments = _words_of(text)
    for word in words:
        if word.text == '"' and word.line == failure.line:
            return word.error('This text never ends. Close it with " on the same line.')
    if error := _unpaired_bracket(words, failure):
        return error
    error = _unpaired_brace(words)
    if error is None or (error.line or 0) > failure.line:
        return None
    for comment in comments:
        holds_a_brace = comment.text.count("{") != comment.text.count("}")
        if comment.text.startswith("/*") and "/*" in comment.text[2:] and holds_a_brace:
            return comment.error("This comment runs on into the next one. Close it with */.")
    return error


def _words_of(text: str) -> tuple[list[_Word], list[_Word]]:
    """Split a program into the words of its code, and its comments."""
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


def _unpaired_bracket(words: list[_Word], failure: Place) -> ProgramError | None:
    """Look for a round or a square bracket that has no partner.

    These can't stay open past a brace, so only the text around the failure counts.
    """
    opened: list[_Word] = []
    for word in words:
        if word.text in ("{", "}"):
            if word.place >= failure:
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
            elif word.line == failure.line:
                return word.error(f"This '{word.text}' has no '{partner}'. Remove it, or add one.")
            else:
                return None
    opened = [word for word in opened if word.place < failure]
    if not opened:
        return None
    bracket = opened[-1].text
    culprit = next((word for word in words if word.place == failure), None)
    if culprit and culprit.text == "{" and _is_balanced(words, bracket):
        return culprit.error("A '{' does not belong here. Write a vector or a matrix as [1; 2].")
    return opened[-1].error(f"This '{bracket}' is never closed. Add a '{_CLOSING[bracket]}'.")


def _unpaired_brace(words: list[_Word]) -> ProgramError | None:
    """Return the error for the first function whose braces do not pair up, or None."""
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
    """Return whether the whole program closes this kind of bracket as often as it opens it."""
    texts = [word.text for word in words]
    return texts.count(bracket) == texts.count(_CLOSING[bracket])


def _starts_function(words: list[_Word], i: int) -> bool:
    """Return whether word `i` begins a function's definition, as in `void f(...) {`."""
    if words[i].text not in TYPES or i + 2 >= len(words) or words[i + 2].text != "(":
        return False
    for j in range(i + 3, len(words)):
        if words[j].text in ("(", "{", "}", ";"):
            return words[j].text == "{" and words[j - 1].text == ")"
    return False


def _missing_close(words: list[_Word]) -> ProgramError:
    """Place a missing }, where the lines first go back to the indentation of an open block."""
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
    """Return whether a line's first word is indented too little to be in this brace's block."""
    if word.text in ("}", "case", "default"):
        return word.indent < brace.indent
    if word.text == "else":  # It keeps the space that came after its }.
        return word.indent <= brace.indent + 1
    return word.indent <= brace.indent


def _extra_close(words: list[_Word]) -> ProgramError:
    """Place an extra }: the first that is indented further than its {, or else the last."""
    opened: list[_Word] = []
    extra = len(words) - 1
    for i, word in enumerate(words):
        if word.text == "{":
            opened.append(word)
        elif word.text == "}":
            partner = opened.pop() if opened else None
            if partner is None or word.indent > partner.indent:
                extra = i
                break
    brace = words[extra]
    outer_words = [word for word in words[:extra] if word.indent <= brace.indent]
    if brace.starts_line and outer_words and outer_words[-1].text in _BEFORE_A_BRACE:
        return outer_words[-1].error_after(
            f"A '{{' is missing here. The '}}' on line {brace.line} has nothing to close."
        )
    return brace.error("This '}' has no '{'. Remove it, or add the '{' that it should close.")
