"""The modules that a user's file imports: read afresh, recorded, and kept out of `sys.modules`."""

from __future__ import annotations

import contextlib
import importlib
import os
import sys
import threading
from collections import Counter
from collections.abc import Iterator, Mapping
from importlib.machinery import EXTENSION_SUFFIXES, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any  # noqa: TID251  (A user's module may hold objects of any type.)

from armwright.errors import Place
from armwright.files.input_record import current_inputs, record_file
from armwright.files.installed import is_installed
from armwright.user_code.bytecode import ImportStatement, compiled
from armwright.user_code.plain_values import differing_names

_ATTRIBUTE = "__user_modules__"
_LOCK = threading.RLock()  # There is one `sys.modules` for all threads.
_loaded_extensions: dict[str, int] = {}
"""When each compiled module of a user's was last changed, as of its first import."""


class UserModules:
    """One private copy of all the user's modules that one file imports.

    A module is the user's unless it is installed. Within `importable`, these modules take the
    place of any that the user's own script has imported, and the others are read from source,
    never from a .pyc. Afterwards `sys.modules` and `sys.path` are as they were, but for libraries.
    """

    def __init__(self, folder: Path | None = None) -> None:
        self.modules: dict[str, ModuleType] = {}
        self.imports_late = False
        """Whether the code can import once it is loaded, and so needs `importable` to run."""
        self._scripts: list[ModuleType] = []
        """The files that `run` has run."""
        self._late_imports: list[ImportStatement] = []
        self._inputs = current_inputs()
        self._folders = [str(folder.resolve())] if folder else []
        """The folders that the user's code has added to the search path, and last the file's."""
        self._libraries = {"__main__"}
        """The names in `sys.modules` that are known to stay."""
        self._is_open = False

    def __reduce__(self) -> tuple[type[UserModules], tuple[()], dict[str, object]]:
        """Pickle the modules that may be asked for, since another process may not see the files."""
        modules = self.modules if self.imports_late else {}
        return UserModules, (), {"modules": modules, "imports_late": self.imports_late}

    def run(self, path: Path, source: bytes, name: str) -> ModuleType:
        """Run a file as a script would be run: with its own folder first on the search path."""
        module = ModuleType(name)
        module.__file__ = str(path)
        importlib.invalidate_caches()  # A folder's listing may be older than its files.
        with self.importable():
            own_folder = self._folders[-1]
            sys.path.remove(own_folder)
            sys.path.insert(0, own_folder)
            sys.modules[name] = module  # Dataclasses look their module up by name.
            try:
                exec(self._compile(source, str(path), package=""), vars(module))
            finally:
                del sys.modules[name]
        self._scripts.append(module)
        return module

    def values_not_shared(self) -> dict[str, list[str]]:
        """Return, by file, the names whose plain values differ in the caller's imported copy."""
        with _LOCK:
            callers = {_file_of(sys.modules[name]): sys.modules[name] for name in self._imported()}
            if callers and self.imports_late:
                self.import_ahead()
        found = {}
        for module in (*self._scripts, *self.modules.values()):
            file = _file_of(module)
            if file and file in callers:
                names = differing_names(_attributes_of(callers[file]), _attributes_of(module))
                if names:
                    found[file] = names
        return found

    def adopt(self, users_class: type) -> None:
        """Let `modules_of` find these modules, unless the class is a library's own."""
        home = sys.modules.get(users_class.__module__)
        if getattr(home, users_class.__name__, None) is not users_class:
            setattr(users_class, _ATTRIBUTE, self)

    def import_ahead(self) -> None:
        """Carry out the import statements inside functions now, as far as they succeed."""
        with self.importable():
            for statement in self._late_imports:  # The list grows as more modules are read.
                with contextlib.suppress(Exception, SystemExit):
                    statement.run()

    @contextlib.contextmanager
    def importable(self) -> Iterator[None]:
        """Make these modules the ones that `import` finds. Other threads wait for their turn."""
        with _LOCK, contextlib.ExitStack() as stack:
            if not self._is_open:
                self._is_open = True
                stack.callback(setattr, self, "_is_open", False)
                stack.enter_context(self._inputs.recording())
                stack.enter_context(self._own_modules())
                stack.enter_context(self._own_search_path())
                stack.enter_context(self._fresh_sources())
            yield

    @contextlib.contextmanager
    def _own_modules(self) -> Iterator[None]:
        """Swap the user's modules in `sys.modules` for these, and keep any that are imported."""
        hidden = _take_out(self._users_names() | (self.modules.keys() & sys.modules.keys()))
        _put_in(self.modules)
        try:
            yield
        finally:
            known = self.modules
            self.modules = _take_out(self._users_names() | (known.keys() & sys.modules.keys()))
            _put_in(hidden)
        for name in self.modules.keys() - known.keys():
            _record_module(self.modules[name])

    @contextlib.contextmanager
    def _own_search_path(self) -> Iterator[None]:
        """Search the libraries first, so that a neighbour called control.py hides none of them."""
        usual = sys.path
        entries = [entry for entry in usual if isinstance(entry, str)]
        libraries = [entry for entry in entries if is_installed(entry)]
        others = [entry for entry in entries if entry not in libraries]
        own = [*libraries, *self._folders, *others]
        sys.path = list(own)
        try:
            yield
        finally:
            added = [entry for entry in Counter(sys.path) - Counter(own) if isinstance(entry, str)]
            sys.path = usual
            usual += [entry for entry in added if is_installed(entry) and entry not in usual]
            new_folders = [
                entry for entry in added if not is_installed(entry) and entry not in self._folders
            ]
            self._folders = new_folders + self._folders

    @contextlib.contextmanager
    def _fresh_sources(self) -> Iterator[None]:
        """Compile the user's modules from source, and never load a .pyc.

        Python trusts a .pyc by its source's size and its time in whole seconds, which an edit need
        not change.
        """
        usual = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            if not self._is_users(loader.path):
                return usual(loader, name)
            package = name if loader.is_package(name) else name.rpartition(".")[0]
            return self._compile(self._inputs.read(Path(loader.path)), loader.path, package)

        SourceFileLoader.get_code = get_code  # type: ignore[assignment, method-assign]
        try:
            yield
        finally:
            SourceFileLoader.get_code = usual  # type: ignore[method-assign]

    def _compile(self, source: bytes, file: str, package: str) -> CodeType:
        """Compile a module, and note what it may import later."""
        found = compiled(source, file, package)
        self._late_imports += found.late_imports
        if found.late_imports or found.imports_by_name:
            self.imports_late = True
        return found.code

    def _users_names(self) -> set[str]:
        """Return the names of the user's modules in `sys.modules`."""
        names = set()
        for name in sys.modules.keys() - self._libraries:
            places = _places_of(sys.modules.get(name))
            if name in self.modules or (places and all(map(self._is_users, places))):
                names.add(name)
            else:
                self._libraries.add(name)
        return names

    def _imported(self) -> list[str]:
        """Return the names of the user's modules that are imported now, and have a file."""
        return [name for name in self._users_names() if _file_of(sys.modules[name])]

    def _is_users(self, path: str) -> bool:
        if not is_installed(path):
            return True
        # A file that came with a package, as the examples do, has neighbours of its own too.
        folder = self._folders[-1] if self._folders else None
        return os.path.dirname(path) == folder and "__init__.py" not in os.listdir(folder)  # noqa: PTH120, PTH208


def modules_of(users_class: type) -> UserModules | None:
    """Return the modules of a class that was loaded from a user's file, or None for another."""
    return getattr(users_class, _ATTRIBUTE, None)


def importing_for(users_class: type) -> contextlib.AbstractContextManager[None]:
    """Return the context in which a class's code finds its own helpers, if it has any."""
    modules = modules_of(users_class)
    return modules.importable() if modules else contextlib.nullcontext()


def _attributes_of(module: object) -> dict[str, Any]:
    """Return a module's attributes, without triggering a lazily loaded module."""
    if not issubclass(type(module), ModuleType):
        return {}
    return object.__getattribute__(module, "__dict__")


def _file_of(module: object) -> str | None:
    file = _attributes_of(module).get("__file__")
    return os.path.realpath(file) if isinstance(file, str) else None


def _places_of(module: object) -> list[str]:
    """Return a module's file, or the folders of a namespace package."""
    attributes = _attributes_of(module)
    file = attributes.get("__file__")
    if isinstance(file, str):
        # Some libraries give a module that they make up a file name with no folder.
        return [file] if os.path.isabs(file) or os.path.exists(file) else []  # noqa: PTH110, PTH117
    try:
        return [folder for folder in attributes.get("__path__", ()) if isinstance(folder, str)]
    except (KeyError, TypeError):  # A namespace package whose parent has been removed.
        return []


def _take_out(names: set[str]) -> dict[str, ModuleType]:
    """Remove modules from `sys.modules`, and from any package of theirs that stays there."""
    taken = {name: sys.modules.pop(name) for name in names}
    for name, module in taken.items():
        package, _, child = name.rpartition(".")
        attributes = _attributes_of(sys.modules.get(package))
        if child in attributes and attributes[child] is module:
            del attributes[child]
    return taken


def _put_in(modules: Mapping[str, ModuleType]) -> None:
    """Add modules to `sys.modules`, and to any package of theirs that is there already."""
    for name, module in modules.items():
        package, _, child = name.rpartition(".")
        if package not in modules:
            _attributes_of(sys.modules.get(package))[child] = module
    sys.modules.update(modules)


def _record_module(module: object) -> None:
    """Record a module that has no source file of its own: it is compiled, or in an archive."""
    attributes = _attributes_of(module)
    file = getattr(attributes.get("__loader__"), "archive", None) or attributes.get("__file__")
    if not isinstance(file, str) or not Path(file).is_file():
        return
    record_file(Path(file))
    if file.endswith(tuple(EXTENSION_SUFFIXES)):
        changed = Path(file).stat().st_mtime_ns
        if _loaded_extensions.setdefault(file, changed) != changed:
            raise Place(file).error(
                "has changed since it was imported, and Python can't load a compiled module twice",
                "Start Python again.",
            )
