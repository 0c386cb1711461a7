"""Traced functions to native code. Knows nothing of robots.

Internal: the other packages build on these names, and users need none of them.
"""

__all__: list[str] = []
