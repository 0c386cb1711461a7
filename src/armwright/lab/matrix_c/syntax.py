"""Text to a parse tree, or a sentence on what is wrong with it."""

from __future__ import annotations

import functools
import unicodedata
from pathlib import Path
from typing import Any

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from armwright.errors import nearest, quoted
from armwright.lab.errors import ProgramError
from armwright.lab.matrix_c.brackets import TYPES, unpaired

MAX_NESTING = 200
_NOT_TYPES = {
    **dict.fromkeys(("float",), "double"),
    **dict.fromkeys(("long", "short", "unsigned", "char", "size_t"), "int"),
    **dict.fromkeys(("static", "struct", "typedef", "enum", "goto"), ""),
}
_NEEDED = {
    "LPAR": "'('",
    "RPAR": "')'",
    "RSQB": "']'",
    "COLON": "':'",
    "LBRACE": "'{'",
    "WHILE": "'while'",
}


def error_at(where: Any, message: str) -> ProgramError:
    return ProgramError(message, *place_of(where))


def place_of(where: Any) -> tuple[int, int]:
    where = where.meta if isinstance(where, Tree) else where
    return getattr(where, "line", 1), getattr(where, "column", 1)


@functools.cache
def _parser() -> Lark:
    grammar = Path(__file__).with_name("grammar.lark").read_text("utf-8")
    comments: Any = {"COMMENT": _closed}
    return Lark(
        grammar, parser="lalr", lexer="basic", propagate_positions=True, lexer_callbacks=comments
    )


def _closed(comment: Token) -> Token:
    if comment.startswith("/*") and not comment[2:].endswith("*/"):
        raise error_at(comment, "This comment never ends. Close it with */.")
    return comment


def parse(text: str) -> Any:
    parser: Any = _parser().parse_interactive(text)
    before = []
    try:
        for token in parser.iter_parse():
            before.append(token)
        before.append(Token("$END", ""))
        tree = parser.feed_eof(before[-2] if len(before) > 1 else None)
    except UnexpectedCharacters as error:
        raise error_at(error, _stray(text[error.pos_in_stream :])) from None
    except UnexpectedToken as error:
        place = place_of(before[-1])
        if before[-1].type == "$END":
            place = (text.count("\n") + 2, 1)
        explained = unpaired(text, *place)
        raise explained or _unexpected(before[:-1], before[-1], set(error.expected)) from None
    level = [tree]
    for _ in range(MAX_NESTING):
        level = [child for node in level for child in node.children if isinstance(child, Tree)]
    if level:
        raise error_at(level[0], f"This is nested over {MAX_NESTING} deep. Split it up.")
    return tree


def _stray(rest: str) -> str:
    if rest[0] == '"':
        return 'This text never ends. Close it with " on the same line.'
    if rest[0] == "#":
        return "Matrix/C has no #define. Write `const double NAME = 1;`, and // for a comment."
    if rest.startswith(".'"):
        return "To transpose, write ' with no point before it."
    if rest[0] == ".":
        return "A point does not belong here. For a power, use pow(x, y)."
    name = unicodedata.name(rest[0], "unnamed").lower()
    return (
        f"The character {rest[0]!a} ({name}) is not part of Matrix/C. Remove it, or type it anew."
    )


def _habit(before: list[Token], token: Token, opened: list[Token]) -> str | None:
    """What is right in mathematics, MATLAB or full C, and not here."""
    last = before[-1] if before else token
    if last.type == "NUMBER" and token.type == "NAME" and last.end_pos == token.start_pos:
        return "Leave out this suffix." if token in "fFuUlL" else "To multiply, write a * here."
    inside = next((i for i, x in enumerate(before) if opened and x is opened[-1]), 0)
    if token == ")" and inside and before[inside - 1] == "for" and before[inside:].count(";") < 2:  # type: ignore[arg-type]
        return "A for has two semicolons, as in `for (int i = 0; i < 3; i++)`."
    if (
        opened
        and opened[-1] == "["
        and token.type in ("NAME", "NUMBER")
        and token.line != last.line
    ):
        return "A new row needs a semicolon at the end of the one before."
    if last in ("(", ",", "=") and token in (":", "'"):
        return (
            "Matrix/C has no slices. Use a loop." if token == ":" else 'Text goes between " and ".'
        )
    return "A comment starts with //." if token == "%" and last in (";", "{", "}", token) else None


def _unexpected(before: list[Token], token: Token, expected: set[str]) -> ProgramError:
    opened: list[Token] = []
    for earlier in before:
        if earlier in ("(", "[", "{"):
            opened.append(earlier)
        elif earlier in (")", "]", "}"):
            opened.pop()
    last = before[-1] if before else token
    inside = str(opened[-1]) if opened else ""
    for word in (last, token):
        if word in _NOT_TYPES:
            advice = f"Use {_NOT_TYPES[word]}." if _NOT_TYPES[word] else "Do without it."
            return error_at(word, f"Matrix/C has no '{word}'. {advice}")
    if habit := _habit(before, token, opened):
        return error_at(token, habit)
    is_apart = token.type == "$END" or token.line != last.end_line or token == "}"
    if last.type == token.type == "NAME" and not is_apart and (kind := nearest(last, TYPES, 0.7)):
        return error_at(last, f"There is no type {quoted(last)}. Did you mean '{kind}'?")
    if (
        "SEMICOLON" in expected
        and last not in (";", "{", "}")
        and inside in ("", "{")
        and (is_apart or token.type == "NAME" != last.type)
    ):
        return ProgramError("A semicolon is missing here.", last.end_line, last.end_column)
    if token.type == "$END":
        return error_at(last, "The program ends in the middle of something. Complete it.")
    if not opened and "VOID" in expected:
        advice = "Statements go inside `int main() { }`."
        return error_at(token, f"{quoted(token)} can't stand outside a function. {advice}")
    if inside == "[" and token.type in ("NAME", "NUMBER"):
        return error_at(token, "A comma is missing. Write a matrix as [1, 2; 3, 4].")
    if token == "else":
        return error_at(
            token, "This 'else' has no 'if'. Look for a ; after the if's ), or missing { }."
        )
    needed = next(
        (text for name, text in _NEEDED.items() if name in expected and len(expected) < 4), None
    )
    if needed is None:
        needed = "a value" if "NUMBER" in expected else "a name" if "NAME" in expected else None
    needed = needed or (
        "an operator or a comma" if inside in ("(", "[") else "an operator or a semicolon"
    )
    return error_at(token, f"{quoted(token)} does not belong here. There should be {needed} first.")
