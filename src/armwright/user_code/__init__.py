"""Loading and running the Python files that users write: laws, metrics, drives and drivers.

`loader` loads a class, with a private copy of its imports from `user_modules`. `import_watcher`
records the files that imports depend on. `exceptions` reports an error at the user's own line, and
`hidden_state` detects state that tracing would miss.
"""

__all__: list[str] = []
