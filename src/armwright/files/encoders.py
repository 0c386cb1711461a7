"""Results as JSON and XML that hold any number and any text."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from typing import cast, overload
from xml.etree.ElementTree import Element, indent, tostring

from armwright.type_aliases import Json

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@overload
def json_ready(data: Mapping[str, object]) -> dict[str, Json]: ...
@overload
def json_ready(data: object) -> Json: ...
def json_ready(data: object) -> Json:
    """Return the data with lists for tuples, and None for each number that is not finite."""
    if isinstance(data, dict):
        return {key: json_ready(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [json_ready(item) for item in data]
    if isinstance(data, float) and not math.isfinite(data):
        return None
    return cast(Json, data)


def xml_bytes(root: Element) -> bytes:
    """Indent a tree in place, and return it as a file. Characters that XML forbids are replaced."""
    indent(root)
    text = _NOT_XML.sub("\ufffd", tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'.encode()
