"""Parsing a program's text with `grammar.lark`."""

from __future__ import annotations

import functools
from pathlib import Path

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from armwright.lab.errors import ProgramError
from armwright.lab.matrix_c.brackets import unpaired_error
from armwright.lab.matrix_c.nodes import Node, error_at, place_of
from armwright.lab.matrix_c.syntax_errors import (
    END,
    stray_character_message,
    unexpected_token_error,
)
from armwright.lab.matrix_c.tree import Place

MAX_NESTING = 200


def parse(text: str) -> Node:
    """Return a program's parse tree.

    Raises:
        ProgramError: The text is not Matrix/C. The message explains the likeliest cause.
    """
    parser = _parser().parse_interactive(text)
    tokens = []  # If the parser fails, the last of these is the one that it refused.
    try:
        for token in parser.iter_parse():
            tokens.append(token)
        last_token = tokens[-1] if tokens else None
        tokens.append(Token(END, ""))
        tree: Node = parser.feed_eof(last_token)  # type: ignore[no-untyped-call]
    except UnexpectedCharacters as error:
        message = stray_character_message(text[error.pos_in_stream :])
        raise ProgramError(message, error.line, error.column) from None
    except UnexpectedToken as error:
        *accepted, refused = tokens
        below_last_line = Place(text.count("\n") + 2, 1)
        failure = below_last_line if refused.type == END else place_of(refused)
        explained = unpaired_error(text, failure)
        raise explained or unexpected_token_error(accepted, refused, set(error.expected)) from None
    _check_nesting(tree)
    return tree


@functools.cache
def _parser() -> Lark:
    grammar = Path(__file__).with_name("grammar.lark").read_text("utf-8")
    return Lark(
        grammar,
        parser="lalr",
        lexer="basic",
        propagate_positions=True,
        lexer_callbacks={"COMMENT": _checked_comment},
    )


def _checked_comment(comment: Token) -> Token:
    if comment.startswith("/*") and not comment[2:].endswith("*/"):
        raise error_at(comment, "This comment never ends. Close it with */.")
    return comment


def _check_nesting(tree: Node) -> None:
    """Refuse a tree that is too deep for the checker and the evaluator, which both recurse."""
    level = [tree]
    for _ in range(MAX_NESTING):
        level = [child for node in level for child in node.children if isinstance(child, Tree)]
    if level:
        raise error_at(level[0], f"This is nested over {MAX_NESTING} deep. Split it up.")
