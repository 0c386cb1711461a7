"""What compiled Python code mentions, found without running it."""

from __future__ import annotations

import dis
import functools
from collections.abc import Iterator
from types import CodeType
from typing import NamedTuple

_IMPORTING_NAMES = frozenset(
    {"importlib", "__import__", "runpy", "pkgutil", "pickle", "modules", "exec", "eval"}
)


class ImportStatement(NamedTuple):
    """The statement `from <level dots><module> import <names>`, in a module of `package`."""

    module: str
    names: tuple[str, ...] | None
    level: int
    package: str

    def run(self) -> None:
        """Import the module as the statement would, and bind no name."""
        __import__(
            self.module,
            globals={"__package__": self.package},
            fromlist=self.names or (),
            level=self.level,
        )


class CompiledModule(NamedTuple):
    """A module's code, and what it may import after it has been loaded.

    Attributes:
        code: The code.
        late_imports: The import statements inside its functions and classes.
        imports_by_name: Whether it may import without an import statement, as `importlib` does.
    """

    code: CodeType
    late_imports: tuple[ImportStatement, ...]
    imports_by_name: bool


@functools.lru_cache(maxsize=512)
def compiled(source: bytes, file: str, package: str) -> CompiledModule:
    """Compile a module's source.

    A campaign loads the same files many times. The cache's key holds their bytes, so no result is
    stale.
    """
    code = compile(source, file, "exec", dont_inherit=True)
    return CompiledModule(code, tuple(_late_imports(code, package)), _imports_by_name(code))


def nested_code(code: CodeType) -> Iterator[CodeType]:
    """Yield the code of each function and class inside this code, at any depth."""
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from nested_code(constant)


def _late_imports(code: CodeType, package: str) -> Iterator[ImportStatement]:
    """Yield the import statements inside a module's functions and classes."""
    for inner in nested_code(code):
        steps = [step for step in dis.get_instructions(inner) if step.opname != "EXTENDED_ARG"]
        # An import loads its level and its names as constants, and then runs IMPORT_NAME.
        for level, names, step in zip(steps, steps[1:], steps[2:], strict=False):
            if step.opname == "IMPORT_NAME":
                yield ImportStatement(step.argval, names.argval, level.argval, package)


def _imports_by_name(code: CodeType) -> bool:
    """Return whether a module may import without an import statement, as `importlib` does."""
    names = (name for part in (code, *nested_code(code)) for name in part.co_names)
    return any(name.partition(".")[0] in _IMPORTING_NAMES for name in names)
