"""The browser app. `armwright app` starts it; it has no Python interface of its own."""

__all__: list[str] = []
