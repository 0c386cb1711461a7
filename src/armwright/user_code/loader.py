"""Loading a class from a user's Python file."""

from __future__ import annotations

import itertools
from pathlib import Path

from armwright.errors import Place, quoted, suggest
from armwright.files.reading import MEGABYTE, is_file, missing_file, read_bytes
from armwright.parsing.entry import Entry
from armwright.user_code.exceptions import as_input_error
from armwright.user_code.user_modules import UserModules, modules_of

_module_numbers = itertools.count()


def load_class(path: Path, kind: Entry, *, what: str = "law") -> type:
    """Run a user's file, and return the class that an entry names.

    The file and its helpers run afresh each time, so that no case sees what another left in them.

    Args:
        path: The Python file.
        kind: The entry that names the class, such as `my_law.py:MyLaw`.
        what: What the class is, such as "law" or "metric", for messages.
    """
    if not is_file(path):
        raise missing_file(path, kind.place)
    name = kind.text().rpartition(":")[2].strip()
    return run_for_class(path, read_bytes(path, MEGABYTE), name, kind.place, what=what)


def run_for_class(path: Path, source: bytes, name: str, place: Place, *, what: str) -> type:
    """Run the source of a user's file, and return its class of this name, which `place` gives."""
    modules = UserModules(path.parent)
    try:
        module = modules.run(path, source, name=f"_law_{next(_module_numbers)}")
    except (Exception, SystemExit) as error:
        raise as_input_error(error, Place(str(path)), what=what) from error
    classes = {key: value for key, value in vars(module).items() if isinstance(value, type)}
    if name not in classes:
        raise place.error(f"{path.name} has no class {quoted(name)}", suggest(name, classes))
    modules.adopt(classes[name])
    return classes[name]


def reload_notices(users_class: type, *, what: str = "law") -> list[str]:
    """Return notices of values that the caller's script holds, and that a class does not see."""
    modules = modules_of(users_class)
    if modules is None:
        return []
    fix = "edit the file or pass it in controller.settings" if what == "law" else "edit the file"
    return [
        f"{Path(file).name} was read afresh, so the {what} uses the file's {', '.join(names)} and "
        f"not what your script's copy holds; to change a value, {fix}"
        for file, names in modules.values_not_shared().items()
    ]


def class_file(kind: Entry, folder: Path) -> Path | None:
    """Return the Python file that an entry such as `file.py:Class` names, or None if it names none.

    An entry with no colon names a built-in class. A relative path starts at `folder`.
    """
    file, colon, _ = kind.text().rpartition(":")
    return folder / file.strip() if colon else None
