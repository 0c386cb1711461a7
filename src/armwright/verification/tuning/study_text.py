"""New values in a study's own text, so that its comments and its layout stay as they are."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.nodes import MappingNode, SequenceNode

from armwright.errors import folded, match
from armwright.files.reading import is_file
from armwright.files.writing import path_from


def with_values(text: str, values: Mapping[str, Any]) -> str:
    """Text values are YAML already. None removes a section's key."""
    for key, value in values.items():
        if value is None:
            text = _without(text, *key.split(".", 1))
        else:
            written = value if isinstance(value, str) else json.dumps(value)
            text = _with(text, key.split("."), written)
    return text


def with_paths(text: str, old: Path, new: Path) -> str:
    """The files that a study in the folder `old` names, as seen from the folder `new`."""
    nodes = dict(_file_nodes(_composed(text), ""))
    for node in sorted(nodes, key=lambda node: -node.start_mark.index):
        file, colon, law = node.value.rpartition(":") if nodes[node] else (node.value, "", "")
        if file and not Path(file).is_absolute() and is_file(old / file):
            moved = path_from(new, old / file)
            if moved != Path(file):
                text = _replaced(text, node, json.dumps(moved.as_posix() + colon + law))
    return text


def _file_nodes(node: Any, key: str) -> Iterator[tuple[Any, bool]]:
    """Each scalar that may name a file, and whether a law's name follows it."""
    if isinstance(node, MappingNode):
        for name, child in node.value:
            yield from _file_nodes(child, f"{key}.{folded(name.value)}")
    elif isinstance(node, SequenceNode):
        for child in node.value:
            yield from _file_nodes(child, key)
    elif re.fullmatch(r"(\.cases\.set|\.vary|\.tune)?\.(arm|move\.file|controller\.type)", key):
        yield node, key.endswith("type")


def _composed(text: str) -> Any:
    return YAML(typ="safe", pure=True).compose(text)


def _without(text: str, section: str, name: str) -> str:
    mapping = next(child for key, child in _composed(text).value if match(section, [key.value]))
    pairs = mapping.value
    i = [key.value for key, _ in pairs].index(name)
    start, end = pairs[i][0].start_mark.index, _last(pairs[i][1]).end_mark.index
    if not mapping.flow_style:
        return text[: text.rfind("\n", 0, start) + 1] + text[end:].partition("\n")[2]
    if i + 1 < len(pairs):
        return text[:start] + text[pairs[i + 1][0].start_mark.index :]
    return text[: pairs[i - 1][1].end_mark.index if i else start] + text[end:]


def _last(node: Any) -> Any:
    """Where a value ends, since a block's own end mark is far on."""
    while isinstance(node.value, list) and not node.flow_style:
        node = node.value[-1][1] if isinstance(node, MappingNode) else node.value[-1]
    return node


def _replaced(text: str, node: Any, value: str) -> str:
    anchor = f"&{node.anchor} " if node.anchor else ""
    return text[: node.start_mark.index] + anchor + value + text[node.end_mark.index :]


def _with(text: str, path: list[str], value: str) -> str:
    node = _composed(text)
    while path and isinstance(node, MappingNode):
        children = {key.value: (key, child) for key, child in node.value}
        if (name := match(path[0], children)) is None:
            return _inserted(text, node, path, value)
        (key, node), path = children[name], path[1:]
    value = _nested(path, value)
    if node.start_mark.index < key.end_mark.index:  # An alias: its node is at the anchor.
        start = text.index("*", key.end_mark.index)
        return text[:start] + re.sub(r"\*[^\s,\]}]+", lambda _: value, text[start:], count=1)
    if (last := _last(node)) is node:
        return _replaced(text, node, value)
    anchor = f"&{node.anchor} " if node.anchor else ""
    return f"{text[: key.end_mark.index]}: {anchor}{value}{text[last.end_mark.index :]}"


def _inserted(text: str, mapping: Any, path: list[str], value: str) -> str:
    pair = f"{path[0]}: {_nested(path[1:], value)}"
    if not mapping.value:
        return f"{text[: mapping.start_mark.index]}{{{pair}}}{text[mapping.end_mark.index :]}"
    first, newline = mapping.value[0][0].start_mark, "\r\n" if "\r\n" in text else "\n"
    gap = ", " if mapping.flow_style else newline + " " * first.column
    return text[: first.index] + pair + gap + text[first.index :]


def _nested(path: list[str], value: str) -> str:
    return f"{{{path[0]}: {_nested(path[1:], value)}}}" if path else value
