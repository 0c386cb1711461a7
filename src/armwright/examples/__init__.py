"""The examples that come with the package, each in a folder of its own."""

__all__: list[str] = []
