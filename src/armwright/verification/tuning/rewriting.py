"""New values in a study's own text, so that its comments and its layout stay as they are."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.nodes import MappingNode

from armwright.parsing import match


def with_values(text: str, values: Mapping[str, Any]) -> str:
    """Text values are YAML already."""
    for key, value in values.items():
        text = _with(text, key.split("."), value if isinstance(value, str) else json.dumps(value))
    return text


def _with(text: str, path: list[str], value: str) -> str:
    node = YAML(typ="safe", pure=True).compose(text)
    while path and isinstance(node, MappingNode):
        children = {key.value: (key, child) for key, child in node.value}
        if (name := match(path[0], children)) is None:
            return _inserted(text, node, path, value)
        (key, node), path = children[name], path[1:]
    value = _nested(path, value)
    if node.start_mark.index < key.end_mark.index:  # An alias: its node is at the anchor.
        start = text.index("*", key.end_mark.index)
        return text[:start] + re.sub(r"\*[^\s,\]}]+", lambda _: value, text[start:], count=1)
    last = node
    while isinstance(last.value, list) and not last.flow_style:  # A block's end mark is far on.
        last = last.value[-1][1] if isinstance(last, MappingNode) else last.value[-1]
    anchor = f"&{node.anchor} " if node.anchor else ""
    if last is not node:
        return f"{text[: key.end_mark.index]}: {anchor}{value}{text[last.end_mark.index :]}"
    return text[: node.start_mark.index] + anchor + value + text[node.end_mark.index :]


def _inserted(text: str, mapping: Any, path: list[str], value: str) -> str:
    pair = f"{path[0]}: {_nested(path[1:], value)}"
    if not mapping.value:
        return f"{text[: mapping.start_mark.index]}{{{pair}}}{text[mapping.end_mark.index :]}"
    first, newline = mapping.value[0][0].start_mark, "\r\n" if "\r\n" in text else "\n"
    gap = ", " if mapping.flow_style else newline + " " * first.column
    return text[: first.index] + pair + gap + text[first.index :]


def _nested(path: list[str], value: str) -> str:
    return f"{{{path[0]}: {_nested(path[1:], value)}}}" if path else value
