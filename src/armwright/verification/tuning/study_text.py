"""New values in a study's own text, so that its comments and its layout stay as they are."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from ruamel.yaml import YAML
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from armwright.errors import folded, match
from armwright.files.reading import is_file
from armwright.files.writing import path_from
from armwright.type_aliases import Json

_KEY_OF_A_FILE = re.compile(
    r"(\.cases\.set|\.vary|\.tune)?\."
    r"(arm|move\.file|(job\.steps|obstacles)([.[].+)?\.file|(plant\.)?joints\.(.+\.)?actuator)"
)
_KEY_OF_A_CLASS = re.compile(
    r"(\.cases\.set|\.vary|\.tune)?\.(controller|(plant\.)?joints\.(.+\.)?drive)\.type|\.metrics\.\w+"
)
_ALIAS = re.compile(r"\*[^\s,\]}]+")


def with_values(text: str, values: Mapping[str, Json]) -> str:
    """Return the text with these values by dotted key.

    A value that is text is YAML already. None removes a key from its section. In a key, a part
    such as "[2]" is an item of a list.
    """
    for key, value in values.items():
        if value is None:
            text = _remove_key(text, key.split("."))
        else:
            written = value if isinstance(value, str) else json.dumps(value)
            text = _set_key(text, key.split("."), written)
    return text


def with_item(text: str, key: str, value: str) -> str:
    """Return the text with another value for a whole item of a list, such as "obstacles.[2]"."""
    item = _node_at(text, key.split("."))
    return text[: _start(item)] + value + text[_end(_last_inline_node(item)) :]


def with_paths(text: str, old: Path, new: Path) -> str:
    """Return the text of a study in the folder `old`, with its paths as seen from `new`."""
    names_a_class = dict(_file_nodes(_compose(text), ""))
    # From the end, so that a replacement does not move the nodes that are still to come.
    for node in sorted(names_a_class, key=_start, reverse=True):
        file = node.value
        class_suffix = ""
        if names_a_class[node]:
            file, colon, class_name = file.rpartition(":")
            class_suffix = colon + class_name
        if file and not Path(file).is_absolute() and is_file(old / file):
            moved = path_from(new, old / file)
            if moved != Path(file):
                text = _replace_node(text, node, json.dumps(moved.as_posix() + class_suffix))
    return text


def _compose(text: str) -> Node:
    """Return the tree of YAML nodes, each of which knows where it is in the text."""
    return YAML(typ="safe", pure=True).compose(text)


def _start(node: Node) -> int:
    return node.start_mark.index


def _end(node: Node) -> int:
    return node.end_mark.index


def _anchor(node: Node) -> str:
    """Return what must stand before a node's new value, so that aliases of it still work."""
    return f"&{node.anchor} " if node.anchor else ""


def _last_inline_node(node: Node) -> Node:
    """Return the node at which a value ends, since a block's own end mark is far beyond that."""
    while isinstance(node, MappingNode | SequenceNode) and not node.flow_style:
        last = node.value[-1]
        node = last[1] if isinstance(node, MappingNode) else last
    return node


def _file_nodes(node: Node, key: str) -> Iterator[tuple[Node, bool]]:
    """Yield each scalar that may name a file, and whether `:ClassName` follows the file's name."""
    if isinstance(node, MappingNode):
        for name, child in node.value:
            yield from _file_nodes(child, f"{key}.{folded(name.value)}")
    elif isinstance(node, SequenceNode):
        for child in node.value:
            yield from _file_nodes(child, key)
    elif _KEY_OF_A_FILE.fullmatch(key):
        yield node, False
    elif _KEY_OF_A_CLASS.fullmatch(key):
        yield node, True


def _node_at(text: str, path: list[str]) -> Node:
    node = _compose(text)
    for name in path:
        children = _children(node)
        _, node = children[str(match(name, children))]
    return node


def _remove_key(text: str, path: list[str]) -> str:
    *owners, name = path
    mapping = _node_at(text, owners)
    assert isinstance(mapping, MappingNode)
    keys = [key for key, _ in mapping.value]
    values = [value for _, value in mapping.value]
    names = [key.value for key in keys]
    if name not in names:  # It is merged in with `<<`.
        return text
    i = names.index(name)
    start = _start(keys[i])
    end = _end(_last_inline_node(values[i]))
    line_start = text.rfind("\n", 0, start) + 1
    follows_a_dash = bool(text[line_start:start].strip())
    if not mapping.flow_style and not follows_a_dash:  # Remove the key's whole lines.
        _, _, later_lines = text[end:].partition("\n")
        return text[:line_start] + later_lines
    if i + 1 < len(keys):  # The comma after it goes too.
        end = _start(keys[i + 1])
    elif i > 0:  # The comma before it goes too.
        start = _end(values[i - 1])
    return text[:start] + text[end:]


def _set_key(text: str, path: list[str], value: str) -> str:
    node = _compose(text)
    while path and isinstance(node, MappingNode | SequenceNode):
        children = _children(node)
        lengths = range(len(path), 0, -1)  # A key, such as a joint's name, may hold dots.
        length = next((each for each in lengths if match(".".join(path[:each]), children)), 0)
        if isinstance(node, SequenceNode) and length in (0, len(path)):
            break
        if isinstance(node, MappingNode) and not length:
            return _insert_key(text, node, path, value)
        key, node = children[str(match(".".join(path[:length]), children))]
        path = path[length:]
    value = _nested(path, value)
    if _start(node) < _end(key):  # It is an alias, whose node is at the anchor.
        start = text.index("*", _end(key))
        return text[:start] + _ALIAS.sub(lambda _: value, text[start:], count=1)
    last = _last_inline_node(node)
    if last is node:
        return _replace_node(text, node, value)
    return f"{text[: _end(key)]}: {_anchor(node)}{value}{text[_end(last) :]}"


def _children(node: Node) -> dict[str, tuple[Node, Node]]:
    """Return each key's own node and its value's. The rows of a list go by index or name."""
    if isinstance(node, MappingNode):
        return {key.value: (key, child) for key, child in node.value}
    rows = [row for row in node.value if isinstance(row, MappingNode)]
    by_index = {f"[{index}]": (row, row) for index, row in enumerate(node.value)}
    return by_index | {
        name.value: (key, row)
        for row in rows
        for key, name in row.value
        if match(key.value, ["name"])
    }


def _replace_node(text: str, node: Node, value: str) -> str:
    return text[: _start(node)] + _anchor(node) + value + text[_end(node) :]


def _insert_key(text: str, mapping: MappingNode, path: list[str], value: str) -> str:
    """Return the text with a new first key in the mapping."""
    if not mapping.value:
        return text[: _start(mapping)] + _nested(path, value) + text[_end(mapping) :]
    first_key, _ = mapping.value[0]
    if mapping.flow_style:
        separator = ", "
    else:
        newline = "\r\n" if "\r\n" in text else "\n"
        separator = newline + " " * first_key.start_mark.column
    pair = f"{path[0]}: {_nested(path[1:], value)}"
    return text[: _start(first_key)] + pair + separator + text[_start(first_key) :]


def _nested(path: list[str], value: str) -> str:
    """Return a value inside a mapping for each part of a path, as in `{a: {b: value}}`."""
    return f"{{{path[0]}: {_nested(path[1:], value)}}}" if path else value
