"""Reading what people type: YAML and XML with line numbers, quantities with units, errors."""

from armwright.errors import InputError

__all__ = ["InputError"]
