"""Running a part of Armwright in a child process, and talking to it.

The parent starts a `ChildProcess`, and the child's `main` calls `connect_to_parent`. Each then
holds one end of a `Channel`.
"""

__all__: list[str] = []
