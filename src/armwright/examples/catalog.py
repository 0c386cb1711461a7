"""The examples that come with the package."""

from __future__ import annotations

import os
from pathlib import Path

from armwright.errors import InputError, Place, match, quoted, suggest
from armwright.files.writing import write_outputs

_FOLDER = Path(__file__).parent


def examples() -> dict[str, str]:
    """Each example's name, and the first line of its first file."""
    return {
        folder.name: example_files(folder.name)[0].read_text("utf-8").splitlines()[0].strip('#"/ ')
        for folder in sorted(_FOLDER.iterdir())
        if folder.is_dir() and folder.name != "__pycache__"
    }


def write_example(name: str, folder: str | os.PathLike[str] = ".") -> list[Path]:
    """Copy an example's files, the main one first. A file with other content is never replaced."""
    found = match(name, examples())
    if found is None:
        raise InputError(f"there is no example {quoted(name)}", suggest(name, examples()))
    contents = {Path(folder, source.name): source.read_bytes() for source in example_files(found)}
    for path, content in contents.items():
        if path.exists() and (not path.is_file() or path.read_bytes() != content):
            raise Place(str(path)).error(
                "exists, and differs from the example", "Move it away, or use another folder."
            )
    write_outputs(contents)
    for path, content in contents.items():
        if content.startswith(b"#!"):
            path.chmod(path.stat().st_mode | 0o111)
    return list(contents)


def command_for(main: Path) -> str:
    if main.suffix == ".mc":
        return f"armwright paint {main}"
    if main.suffix == ".py":
        return f"python {main}"
    return f"armwright {'gate' if 'safety:' in main.read_text('utf-8') else 'verify'} {main}"


def example_files(name: str) -> list[Path]:
    files = (path for path in (_FOLDER / name).iterdir() if path.is_file())
    return sorted(files, key=lambda path: (path.stem != name or name == "lab", path.name))
