"""Reading and writing files safely, and the record of the files that a piece of work has read."""

__all__: list[str] = []
