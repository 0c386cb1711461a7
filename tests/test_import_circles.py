"""No module imports itself by way of others, even from inside a function."""

import ast
import graphlib
from pathlib import Path

import armwright

SOURCE = Path(armwright.__file__).parent


def module_name(path):
    parts = path.relative_to(SOURCE.parent).with_suffix("").parts
    return ".".join(parts).removesuffix(".__init__")


def imported_names(node):
    """Yield the dotted names that the code imports when it runs."""
    if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        return
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    if isinstance(node, ast.ImportFrom):
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    for child in ast.iter_child_nodes(node):
        yield from imported_names(child)


def test_there_is_no_import_circle():
    paths = {module_name(path): path for path in SOURCE.rglob("*.py")}
    graph = {}
    for module, path in paths.items():
        names = imported_names(ast.parse(path.read_text("utf-8")))
        modules = {name if name in paths else name.rpartition(".")[0] for name in names}
        graph[module] = modules & paths.keys()
    assert "armwright.errors" in graph["armwright.parsing.entry"]
    graphlib.TopologicalSorter(graph).prepare()  # It raises an error that names any circle.
