"""The templates that reports are made from."""

from __future__ import annotations

import functools

import jinja2


@functools.cache
def templates(package: str) -> jinja2.Environment:
    """Return the templates of a package, with the parts that all reports share."""
    return jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(name) for name in (package, __package__)]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
