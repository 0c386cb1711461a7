"""Loading and running the Python files that users write: laws, metrics and drivers."""

__all__: list[str] = []
