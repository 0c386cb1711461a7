"""The limits that keep a file from exhausting the stack or the memory while it is parsed."""

MAX_DEPTH = 100
"""How deep YAML and XML may nest."""

MAX_VALUES = 50_000
"""How many values a YAML file may hold once its aliases are expanded."""
