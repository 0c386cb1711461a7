"""Record what a release promises, as a new folder in `records/`.

The release is whichever `armwright` Python imports, so put its source first on the path:

    PYTHONPATH=RELEASE/src:tests python -m release.record NAME
"""

import argparse
import contextlib
import shutil
import tempfile
from pathlib import Path

import armwright as aw
from armwright.cli.options import app
from release import command_line, interface, stored_files
from release.figures import figures_of
from release.json_keys import keys_of
from release.records import REAL_FILES, RECORDS, save
from release.runs import RUNS, armwright, output_of
from release.samples import live_samples


@contextlib.contextmanager
def scratch_folder(files=None):
    """Work in a new folder, which is empty or holds a copy of `files`."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        if files:
            shutil.copytree(files, folder, dirs_exist_ok=True)
        yield Path(folder)


def examples_without_a_run():
    listing = armwright("example").stdout.partition("\n\n")[0]
    examples = {line.split()[0] for line in listing.splitlines()}
    return sorted(examples - {run.example for run in RUNS.values()})


def record_files(record):
    with scratch_folder(stored_files.INPUTS) as folder:
        stored_files.write_all()
        shutil.copytree(folder, record / "files", ignore=shutil.ignore_patterns("__pycache__"))
        for name, read in stored_files.READERS.items():
            save(record / "contents" / f"{name}.json", figures_of(read(name)))


def record_interface(record):
    save(record / "commands.json", command_line.describe_commands(app))
    with scratch_folder():
        save(record / "routes.json", command_line.describe_routes(command_line.ROUTES))
    with scratch_folder(record / "files"):
        entries = interface.describe_interface(interface.exported(), live_samples())
        save(record / "interface.json", entries)


def record_runs(record):
    real_files = REAL_FILES.resolve()
    for name, run in RUNS.items():
        print(f"Running {name}", flush=True)
        with scratch_folder(None if run.example else record / "files"):
            output = output_of(run, real_files)
        if not run.needs_real_files:
            save(record / "keys" / f"{name}.json", keys_of(output))
        save(record / "figures" / f"{name}.json", figures_of(output))


def main(words=None):
    parser = argparse.ArgumentParser(description="Record what a release promises.")
    parser.add_argument("name", help="The new record's name: the release's version or commit.")
    destination = RECORDS / parser.parse_args(words).name
    if destination.exists():
        parser.error(f"{destination} exists, and a record is never rewritten. Give a new name.")
    if not (REAL_FILES / "studies").is_dir():
        parser.error("the real studies are missing. Name their folder in ARMWRIGHT_REAL_FILES.")
    if missing := examples_without_a_run():
        parser.error(f"these examples have no run: {', '.join(missing)}. Add them to runs.py.")
    print(f"Recording {Path(aw.__file__).parent}")
    with tempfile.TemporaryDirectory() as folder:
        record = Path(folder, "record")
        record_files(record)
        record_interface(record)
        record_runs(record)
        shutil.copytree(record, destination)
    print(f"Wrote {destination}")


if __name__ == "__main__":
    main()
