"""Results as JSON and XML that hold any number and any text."""

from __future__ import annotations

import math
import re
from typing import Any
from xml.etree.ElementTree import Element, indent, tostring

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def json_ready(data: Any) -> Any:
    """The data with lists for tuples, and None for each number that is not finite."""
    if isinstance(data, dict):
        return {key: json_ready(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [json_ready(item) for item in data]
    return None if isinstance(data, float) and not math.isfinite(data) else data


def xml_bytes(root: Element) -> bytes:
    indent(root)
    text = _NOT_XML.sub("\ufffd", tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'.encode()
