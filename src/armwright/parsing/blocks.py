"""YAML's indented blocks, and the error for a key that is valid YAML but in the wrong one."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from armwright.errors import InputError, Place, match, quoted


@dataclass(eq=False)
class Block:
    """A mapping whose keys stand below each other, `depth` spaces in."""

    name: str | None
    depth: int
    parent: Block | None
    expected: set[str] = field(default_factory=set)
    """The keys that it may hold, once a reader has said so."""

    def with_parents(self) -> Iterator[Block]:
        """Yield this block, and then each block around it, from the inside out."""
        yield self
        if self.parent:
            yield from self.parent.with_parents()


@dataclass(frozen=True, eq=False)
class Position:
    """Where a key stands among the blocks."""

    block: Block
    block_above: Block | None
    """The block of the key before it in the file."""

    def too_deep(self, key: str, place: Place) -> InputError | None:
        """Return the error for a key that is unknown here, if a block further out expects it."""
        parent = self.block.parent
        for outer in parent.with_parents() if parent else ():
            if match(key, outer.expected):
                return place.error(
                    f"{quoted(key)} is indented too far, which puts it under {self.block.name}",
                    f"Indent it by {spaces(outer.depth)}, and move any lines under it with it.",
                )
        return None

    def hint(self) -> str:
        """Say how to move a key that is unknown here into a block that ends just above it."""
        above = self.block_above.with_parents() if self.block_above else ()
        options = [
            f"by {spaces(block.depth)} to put it under {block.name}"
            for block in above
            if block.depth > self.block.depth
        ]
        return f"If its indentation is wrong, indent it {', or '.join(options)}." if options else ""


def spaces(count: int) -> str:
    """Return a number of spaces in words, as in "1 space" or "4 spaces"."""
    return "1 space" if count == 1 else f"{count} spaces"
