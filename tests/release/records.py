"""Where the records are, and how their files are read and written."""

import json
import os
from pathlib import Path

RECORDS = Path(__file__).parent / "records"
REAL_FILES = Path(os.environ.get("ARMWRIGHT_REAL_FILES", Path(__file__).parents[3] / "shared"))


def releases():
    """Return the name of every recorded release."""
    return sorted(folder.name for folder in RECORDS.iterdir() if folder.is_dir())


def load(release, part):
    """Return one part of a release's record, such as `interface` or `figures/tune`."""
    return json.loads((RECORDS / release / f"{part}.json").read_text("utf-8"))


def names_in(release, folder):
    """Return the names of the parts in one folder of a release's record."""
    return sorted(path.stem for path in (RECORDS / release / folder).glob("*.json"))


def save(path, entries):
    """Write a mapping as JSON with one entry a line, so that it can be searched and compared."""
    lines = [f" {json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items()]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")
