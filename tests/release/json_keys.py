"""The keys of a JSON document with their types, and the changes that break a reader."""

TYPES = {
    dict: "object",
    list: "array",
    str: "string",
    bool: "boolean",
    int: "number",
    float: "number",
    type(None): "null",
}


def keys_of(document):
    """Return the types found at each path, such as `{"cases[].name": ["string"]}`."""
    found = {}
    for path, value in _walk("", document):
        if path:
            found.setdefault(path, set()).add(TYPES[type(value)])
    return {path: sorted(types) for path, types in found.items()}


def _walk(path, value):
    yield path, value
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _walk(f"{path}.{key}" if path else key, item)
    elif isinstance(value, list):
        for item in value:
            yield from _walk(f"{path}[]", item)


def broken_keys(recorded, current):
    """Return a sentence for each key that is gone, or whose value has another type.

    A list of notices may become empty, and a key that was always null may gain a value.
    """
    problems = []
    for path, types in recorded.items():
        if path in current:
            old = set(types) - {"null"}
            new = set(current[path]) - {"null"}
            if old and old != new:
                problems.append(f"{path}: its type changed from {types} to {current[path]}")
        elif not path.endswith("[]"):
            problems.append(f"{path}: this key was removed or renamed")
    return problems
