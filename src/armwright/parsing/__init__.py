"""Parsing what people type: YAML, XML and CSV with line numbers, and quantities with units."""

from armwright.errors import InputError

__all__ = ["InputError"]
