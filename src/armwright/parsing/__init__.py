"""Parsing what people type: YAML, XML and CSV with line numbers, and quantities with units.

`yaml_file` parses YAML into a tree of `entry.Entry`, whose methods read typed values and raise
errors at the right line. `blocks` and `indentation` diagnose wrong indentation. `xml_file` and
`table_file` parse XML and CSV, and `units` converts quantities to SI.
"""

from armwright.errors import InputError

__all__ = ["InputError"]
