"""The nodes of the parse tree, and errors that point at them."""

from __future__ import annotations

from typing import Any, Protocol  # noqa: TID251  (Lark does not type the children of a rule.)

from lark import Token, Tree
from lark.tree import Meta

from armwright.lab.errors import ProgramError
from armwright.lab.matrix_c.tree import Place


class Node(Protocol):
    """A node of Lark's parse tree.

    Attributes:
        data: The name of its rule in `grammar.lark`, or the alias after that rule's arrow.
        children: Its nodes and named tokens, with None for an optional part that is missing.
    """

    data: str
    children: list[Any]

    @property
    def meta(self) -> Meta:
        """Where it is in the text."""


def place_of(where: Node | Token) -> Place:
    """Return where a node or a token starts. An empty node is put at the program's start."""
    position = where.meta if isinstance(where, Tree) else where
    return Place(getattr(position, "line", 1), getattr(position, "column", 1))


def error_at(where: Node | Token, message: str) -> ProgramError:
    """Return an error that points at a node or a token."""
    return ProgramError(message, *place_of(where))


def read_type(node: Node) -> tuple[str, bool]:
    """Return the name in a node of the rule `type`, and whether `const` comes before it."""
    const, name = node.children
    return str(name), const is not None
