"""Explanations, for a beginner, of a character or a token that the parser refuses."""

from __future__ import annotations

import unicodedata
from typing import NamedTuple

from lark import Token

from armwright.errors import nearest, quoted
from armwright.lab.errors import ProgramError
from armwright.lab.matrix_c.brackets import TYPES
from armwright.lab.matrix_c.nodes import error_at

END = "$END"
"""Lark's type for the token after the last."""
_ADVICE_FOR_WORDS_OF_C = {
    "float": "Use double.",
    **dict.fromkeys(("long", "short", "unsigned", "char", "size_t"), "Use int."),
    **dict.fromkeys(("static", "struct", "typedef", "enum", "goto"), "Do without it."),
}
# If the parser could take only a few tokens, the first of these among them is named.
_FEW_TOKENS = 3
_TOKEN_TEXTS = {
    "LPAR": "'('",
    "RPAR": "')'",
    "RSQB": "']'",
    "COLON": "':'",
    "LBRACE": "'{'",
    "WHILE": "'while'",
}
_STATEMENT_ENDS = (";", "{", "}")
_VALUE_TOKENS = ("NAME", "NUMBER")


class _Failure(NamedTuple):
    """The parser's state when it refused a token.

    Attributes:
        token: The token that it refused.
        previous: The token before that one. At the program's start, it is `token` again.
        expected: The types of the tokens that it could have taken.
        bracket: The innermost bracket or brace that is open, or "" if none is.
        is_in_short_for: Whether that is a `for`'s bracket, with under two semicolons so far.
    """

    token: Token
    previous: Token
    expected: set[str]
    bracket: str
    is_in_short_for: bool

    @property
    def is_after_a_break(self) -> bool:
        """Whether a line, a block or the program ends between the two tokens."""
        token = self.token
        return token.type == END or token.line != self.previous.end_line or token == "}"


def stray_character_message(rest: str) -> str:
    """Explain why no token starts at the first character of `rest`."""
    character = rest[0]
    if character == '"':
        return 'This text never ends. Close it with " on the same line.'
    if character == "#":
        return "Matrix/C has no #define. Write `const double NAME = 1;`, and // for a comment."
    if rest.startswith(".'"):
        return "To transpose, write ' with no point before it."
    if character == ".":
        return "A point does not belong here. For a power, use pow(x, y)."
    name = unicodedata.name(character, "unnamed").lower()
    return (
        f"The character {character!a} ({name}) is not part of Matrix/C. Remove it, or type it anew."
    )


def unexpected_token_error(accepted: list[Token], token: Token, expected: set[str]) -> ProgramError:
    """Explain why the parser refused a token, by the first likely cause that fits.

    Args:
        accepted: All the tokens before it.
        token: The token that was refused.
        expected: The types of the tokens that the parser could have taken.
    """
    failure = _describe_failure(accepted, token, expected)
    previous = failure.previous
    for word in (previous, token):
        if word in _ADVICE_FOR_WORDS_OF_C:
            return error_at(word, f"Matrix/C has no '{word}'. {_ADVICE_FOR_WORDS_OF_C[word]}")
    if habit := _habit_from_elsewhere(failure):
        return error_at(token, habit)
    if meant := _misspelt_type(failure):
        return error_at(previous, f"There is no type {quoted(previous)}. Did you mean '{meant}'?")
    if _lacks_semicolon(failure):
        return ProgramError("A semicolon is missing here.", previous.end_line, previous.end_column)
    if token.type == END:
        return error_at(previous, "The program ends in the middle of something. Complete it.")
    if not failure.bracket and "VOID" in expected:
        advice = "Statements go inside `int main() { }`."
        return error_at(token, f"{quoted(token)} can't stand outside a function. {advice}")
    if failure.bracket == "[" and token.type in _VALUE_TOKENS:
        return error_at(token, "A comma is missing. Write a matrix as [1, 2; 3, 4].")
    if token == "else":
        return error_at(
            token, "This 'else' has no 'if'. Look for a ; after the if's ), or missing { }."
        )
    needed = _what_is_needed(failure)
    return error_at(token, f"{quoted(token)} does not belong here. There should be {needed} first.")


def _describe_failure(accepted: list[Token], token: Token, expected: set[str]) -> _Failure:
    texts = [str(earlier) for earlier in accepted]
    open_indices = []
    for i, text in enumerate(texts):
        if text in ("(", "[", "{"):
            open_indices.append(i)
        elif text in (")", "]", "}"):
            open_indices.pop()
    bracket = ""
    is_in_short_for = False
    if open_indices:
        index = open_indices[-1]
        bracket = texts[index]
        is_in_short_for = index > 0 and texts[index - 1] == "for" and texts[index:].count(";") < 2
    previous = accepted[-1] if accepted else token
    return _Failure(token, previous, expected, bracket, is_in_short_for)


def _habit_from_elsewhere(failure: _Failure) -> str | None:
    """Explain what is right in mathematics, MATLAB or full C, but not here."""
    token = failure.token
    previous = failure.previous
    if previous.type == "NUMBER" and token.type == "NAME" and previous.end_pos == token.start_pos:
        return "Leave out this suffix." if token in "fFuUlL" else "To multiply, write a * here."
    if token == ")" and failure.is_in_short_for:
        return "A for has two semicolons, as in `for (int i = 0; i < 3; i++)`."
    if failure.bracket == "[" and token.type in _VALUE_TOKENS and token.line != previous.line:
        return "A new row needs a semicolon at the end of the one before."
    starts_a_value = previous in ("(", ",", "=")
    if starts_a_value and token == ":":
        return "Matrix/C has no slices. Use a loop."
    if starts_a_value and token == "'":
        return 'Text goes between " and ".'
    if token == "%" and (previous in _STATEMENT_ENDS or previous == token):
        return "A comment starts with //."
    return None


def _misspelt_type(failure: _Failure) -> str | None:
    """Return the type that was probably meant, if two names stand side by side."""
    are_names = failure.previous.type == "NAME" and failure.token.type == "NAME"
    if not are_names or failure.is_after_a_break:
        return None
    return nearest(failure.previous, TYPES, 0.7)


def _lacks_semicolon(failure: _Failure) -> bool:
    if "SEMICOLON" not in failure.expected or failure.previous in _STATEMENT_ENDS:
        return False
    if failure.bracket in ("(", "["):
        return False
    starts_a_statement = failure.token.type == "NAME" and failure.previous.type != "NAME"
    return failure.is_after_a_break or starts_a_statement


def _what_is_needed(failure: _Failure) -> str:
    expected = failure.expected
    if len(expected) <= _FEW_TOKENS:
        for token_type, text in _TOKEN_TEXTS.items():
            if token_type in expected:
                return text
    if "NUMBER" in expected:
        return "a value"
    if "NAME" in expected:
        return "a name"
    if failure.bracket in ("(", "["):
        return "an operator or a comma"
    return "an operator or a semicolon"
