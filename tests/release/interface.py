"""The public Python names, and the changes to them that break a program.

An exported name is recorded under its import path. A class that a program meets only as a result
is recorded under the way to it, such as `Config.limits`, so the class itself may be renamed.
"""

import dataclasses
import importlib
import inspect
import pkgutil

import armwright
from release.signatures import arguments_of, broken_calls, is_required, plain_value

PUBLIC_MODULES = ("armwright.lab.program",)
# A program only passes this back to the supervisor, so what is in it may change.
OPAQUE = ("Supervisor.step().state",)
SPECIAL_METHODS = (
    *("__bool__", "__call__", "__contains__", "__getitem__", "__len__"),
    *("__enter__", "__exit__", "__iter__", "__next__"),
)


def exported():
    """Return every object that an `__all__` lists, by its import path."""
    packages = pkgutil.walk_packages(armwright.__path__, "armwright.")
    names = ["armwright", *(found.name for found in packages if found.ispkg), *PUBLIC_MODULES]
    objects = {}
    for module in map(importlib.import_module, names):
        for name in getattr(module, "__all__", ()):
            if hasattr(module, name):
                objects[f"{module.__name__}.{name}"] = getattr(module, name)
    return objects


def describe_interface(exports, samples):
    """Return an entry for every public name and for every public member of a class.

    Args:
        exports: The exported objects, by import path.
        samples: Live results, by the call that gave them. They show the attributes that
            `__init__` sets, and lead to the classes that are not exported.
    """
    classes = {value for value in exports.values() if inspect.isclass(value)}
    instances, results = _reachable(samples, classes)
    entries = {}
    for path, value in exports.items():
        if inspect.isclass(value):
            entries[path] = _exported_class(value, classes)
            entries |= _members(path, value, instances.get(value))
        elif callable(value):
            entries[path] = {"kind": "function", "arguments": arguments_of(value)}
        else:
            entries[path] = {"kind": "constant", "value": plain_value(value)}
    for path, value in results.items():
        entries[path] = {"kind": "result"} | _fields(type(value))
        entries |= _members(path, type(value), value)
    return entries


def _reachable(samples, classes):
    """Return an instance of each exported class, and the other objects by the way to them."""
    instances = {}
    results = {}
    waiting = list(samples.items())
    while waiting:
        path, value = waiting.pop(0)
        if type(value) in (list, tuple, dict):
            items = list(value.values() if isinstance(value, dict) else value)
            waiting += [(f"{path}[]", item) for item in items[:1]]
            continue
        if path in OPAQUE or type(value) in instances or not _is_ours(type(value)):
            continue
        if type(value) in classes:
            instances[type(value)] = value
            path = type(value).__name__
        else:
            results[path] = value
        for name in _member_names(type(value), value):
            waiting.append((f"{path}.{name}", getattr(value, name, None)))
    return instances, results


def _is_ours(cls):
    return cls.__module__.partition(".")[0] == "armwright"


def _exported_class(cls, classes):
    bases = [base for base in cls.__mro__[1:] if base in classes or base.__module__ == "builtins"]
    entry = {"kind": "class", "bases": [base.__name__ for base in bases]} | _fields(cls)
    has_constructor = inspect.isfunction(cls.__init__) or inspect.isfunction(cls.__new__)
    if has_constructor and not getattr(cls, "_is_protocol", False):
        arguments = arguments_of(cls)
        # A class that needs a private argument is a result, which no program can construct.
        if not any(each["name"].startswith("_") and is_required(each) for each in arguments):
            entry["arguments"] = arguments
    return entry


def _fields(cls):
    if issubclass(cls, tuple):
        return {"unpacks_into": list(cls._fields)}
    if dataclasses.is_dataclass(cls):
        names = [field.name for field in dataclasses.fields(cls)]
        return {"fields": [name for name in names if not name.startswith("_")]}
    return {}


def _member_names(cls, instance):
    names = set(getattr(instance, "__dict__", ()))
    for base in filter(_is_ours, cls.__mro__):
        names |= {*vars(base), *inspect.get_annotations(base)}
    return sorted(name for name in names if not name.startswith("_") or name in SPECIAL_METHODS)


def _members(path, cls, instance):
    entries = {}
    for name in _member_names(cls, instance):
        member = inspect.getattr_static(cls, name, None)
        if isinstance(member, classmethod | staticmethod):
            entry = {"kind": "class method", "arguments": arguments_of(getattr(cls, name))}
        elif inspect.isfunction(member) or hasattr(member, "__wrapped__"):
            entry = {"kind": "method", "arguments": arguments_of(member)[1:]}
        else:
            entry = {"kind": "attribute"}
        entries[f"{path}.{name}"] = entry
    return entries


def broken_names(recorded, current):
    """Return a sentence for each change that breaks a program written against the record."""
    problems = []
    for path, old in recorded.items():
        if path in current:
            problems += [f"{path}: {change}" for change in _changes(old, current[path])]
        elif path.rpartition(".")[0] in current or path.rpartition(".")[0] not in recorded:
            problems.append(f"{path}: this public {old['kind']} was removed or renamed")
    return problems


def _changes(old, new):
    if old["kind"] != new["kind"]:
        yield f"its kind changed from {old['kind']} to {new['kind']}"
        return
    if old.get("value") != new.get("value"):
        yield f"its value changed from {old['value']!r} to {new['value']!r}"
    for base in old.get("bases", ()):
        if base not in new["bases"]:
            yield f"it is no longer a subclass of {base}"
    if "unpacks_into" in old and old["unpacks_into"] != new.get("unpacks_into"):
        yield f"it no longer unpacks into {', '.join(old['unpacks_into'])}"
    if "fields" in old:
        kept = [name for name in new.get("fields", ()) if name in old["fields"]]
        if kept != old["fields"]:
            yield f"its fields were {old['fields']}, in that order, and are now {new.get('fields')}"
    if "arguments" in old and "arguments" not in new:
        yield "it can no longer be called with public arguments alone"
    elif "arguments" in old:
        yield from broken_calls(old["arguments"], new["arguments"])
