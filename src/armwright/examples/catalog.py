"""The examples that come with the package."""

from __future__ import annotations

from pathlib import Path

from armwright.errors import InputError, Place, match, quoted, suggest
from armwright.files.writing import write_outputs
from armwright.type_aliases import FilePath

_FOLDER = Path(__file__).parent
_EXECUTABLE = 0o111


def examples() -> dict[str, str]:
    """Return each example's description by its name. That is the first line of its main file."""
    descriptions = {}
    for folder in sorted(_FOLDER.iterdir()):
        if folder.is_dir() and folder.name != "__pycache__":
            main = example_files(folder.name)[0]
            first_line = main.read_text("utf-8").splitlines()[0]
            descriptions[folder.name] = first_line.strip('#"/ ')
    return descriptions


def write_example(name: str, folder: FilePath = ".") -> list[Path]:
    """Copy an example's files into a folder. A file with other content is never replaced.

    Args:
        name: The example, such as "pick-and-place". `armwright example` lists them all.
        folder: Where the files go.

    Returns:
        The paths of the copies, with the main file first.

    Raises:
        InputError: If there is no such example, or if one of its files exists with other content.

    Example:
        >>> from armwright.verification import write_example
        >>> [path.name for path in write_example("own-law")]
        ['own-law.yaml', 'leaky_spring.py']
    """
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
            path.chmod(path.stat().st_mode | _EXECUTABLE)
    return list(contents)


def command_for(main: Path) -> str:
    """Return the shell command that runs an example, given its main file."""
    if main.suffix == ".mc":
        return f"armwright paint {main}"
    if main.suffix == ".py":
        return f"python {main}"
    if main.stem == "sizing":
        return f"armwright size {main} --catalog motors.csv --out sized.yaml"
    is_teleoperation = "safety:" in main.read_text("utf-8")
    return f"armwright gate {main}" if is_teleoperation else f"armwright verify {main}"


def example_files(name: str) -> list[Path]:
    """Return an example's files inside the package, with the main one first."""

    def is_main(path: Path) -> bool:
        # The lab starts with its first exercise, and `lab.yaml` holds only its settings.
        return path.stem == name and name != "lab"

    files = [path for path in (_FOLDER / name).iterdir() if path.is_file()]
    return sorted(files, key=lambda path: (not is_main(path), path.name))
