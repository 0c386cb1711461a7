"""Writing out YAML aliases, so that one step can change while its copies stay as they are."""

from __future__ import annotations

from collections.abc import Iterator

from ruamel.yaml import YAML, events
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from armwright.errors import Place
from armwright.parsing.entry import Entry
from armwright.settings.changes import as_yaml


def without_aliases(text: str) -> str:
    """Return the text with each alias replaced by the value that it stands for."""
    parsed = YAML(typ="safe", pure=True).parse(text)
    aliases = [event for event in parsed if isinstance(event, events.AliasEvent)]
    anchored = list(_anchored_nodes(YAML(typ="safe", pure=True).compose(text)))
    for alias in reversed(aliases):  # From the end, so that the others keep their places.
        start = alias.start_mark.index
        named = [node for node in anchored if node.anchor == alias.anchor]
        earlier = [node for node in named if node.start_mark.index < start]
        latest = max(earlier, key=lambda node: node.start_mark.index)
        text = text[:start] + as_yaml(_entry_of(latest)) + text[alias.end_mark.index :]
    return text


def _anchored_nodes(node: Node) -> Iterator[Node]:
    if node.anchor:
        yield node
    if isinstance(node, MappingNode):
        for key, child in node.value:
            yield from _anchored_nodes(key)
            yield from _anchored_nodes(child)
    elif isinstance(node, SequenceNode):
        for child in node.value:
            yield from _anchored_nodes(child)


def _entry_of(node: Node) -> Entry:
    if isinstance(node, MappingNode):
        return Entry({key.value: _entry_of(child) for key, child in node.value}, Place())
    if isinstance(node, SequenceNode):
        return Entry([_entry_of(child) for child in node.value], Place())
    if str(node.tag).endswith(":null"):
        return Entry(None, Place())
    return Entry(node.value, Place(), is_quoted=bool(getattr(node, "style", None)))
