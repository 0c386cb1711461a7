"""A function's arguments as plain data, and the changes to them that break a caller."""

import dataclasses
import inspect

POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")
BY_KEYWORD = ("POSITIONAL_OR_KEYWORD", "KEYWORD_ONLY")
VARIADIC = ("VAR_POSITIONAL", "VAR_KEYWORD")


def arguments_of(function):
    """Return each argument's name, kind and any default. Annotations are left out."""
    factories = {}
    if dataclasses.is_dataclass(function):
        factories = {field.name: field.default_factory for field in dataclasses.fields(function)}
    arguments = []
    for parameter in inspect.signature(function).parameters.values():
        argument = {"name": parameter.name, "kind": parameter.kind.name}
        factory = factories.get(parameter.name, dataclasses.MISSING)
        if factory is not dataclasses.MISSING:
            argument["default"] = plain_value(factory())
        elif parameter.default is not parameter.empty:
            argument["default"] = plain_value(parameter.default)
        arguments.append(argument)
    return arguments


def plain_value(value):
    """Return a default or a constant in a form that does not change when its class grows."""
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if inspect.isfunction(value):
        return "a function"
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        changed = [
            f"{argument['name']}={getattr(value, argument['name'])!r}"
            for argument in arguments_of(type(value))
            if plain_value(getattr(value, argument["name"])) != argument.get("default")
        ]
        return f"{type(value).__name__}({', '.join(changed)})"
    return repr(value)


def is_required(argument):
    return "default" not in argument and argument["kind"] not in VARIADIC


def broken_calls(recorded, current):
    """Return a sentence for each way in which a call that once worked no longer does."""
    problems = []
    matched = []
    for position, old in enumerate(recorded):
        if old["name"].startswith("_"):
            continue
        new = _successor(old, position, current)
        if new is None:
            problems.append(f"the argument `{old['name']}` was removed or renamed")
            continue
        matched.append(new)
        problems += _changes(old, position, new, current.index(new))
    problems += [
        f"the new argument `{new['name']}` is required"
        for new in current
        if new not in matched and is_required(new)
    ]
    return problems


def _successor(old, position, current):
    """Find an argument by its name, unless no caller could have used that name."""
    if old["kind"] in VARIADIC:
        found = [new for new in current if new["kind"] == old["kind"]]
    elif old["kind"] == "POSITIONAL_ONLY":
        found = current[position : position + 1]
    else:
        found = [new for new in current if new["name"] == old["name"]]
    return found[0] if found else None


def _changes(old, old_position, new, new_position):
    name = f"the argument `{old['name']}`"
    if old["kind"] in POSITIONAL and new["kind"] not in POSITIONAL:
        yield f"{name} can no longer be given by position"
    elif old["kind"] in (*POSITIONAL, "VAR_POSITIONAL") and old_position != new_position:
        yield f"{name} moved from position {old_position + 1} to {new_position + 1}"
    if old["kind"] in BY_KEYWORD and new["kind"] not in BY_KEYWORD:
        yield f"{name} can no longer be given by keyword"
    if "default" in old and "default" not in new:
        yield f"{name} is now required"
    elif "default" in old and old["default"] != new["default"]:
        yield f"the default of {name} changed from {old['default']!r} to {new['default']!r}"
