"""Today's code keeps what every recorded release promised."""

import os
import shutil
from pathlib import Path

import pytest

from armwright import InputError
from armwright.cli.options import app
from release import command_line, interface
from release.figures import changed_figures, figures_of
from release.json_keys import broken_keys, keys_of
from release.records import RECORDS, load, names_in, releases
from release.runs import RUNS, output_of
from release.samples import live_samples
from release.stored_files import READERS, WRITERS

each_release = pytest.mark.parametrize("release", releases())


def recorded_in(folder):
    return [(release, name) for release in releases() for name in names_in(release, folder)]


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def copy_files(release):
    shutil.copytree(RECORDS / release / "files", Path.cwd(), dirs_exist_ok=True)


def require(release, promise, problems):
    if problems:
        lines = [f"Release {release} promised that {promise}, but:", *problems]
        pytest.fail("\n  ".join(lines), pytrace=False)


@each_release
@pytest.mark.real_time
def test_public_names_stay(release):
    recorded = load(release, "interface")
    exports = interface.exported()
    promise = "a program written against it keeps working"
    # The samples use the public names, so a missing name is reported before it can stop them.
    of_exports = {
        path: entry
        for path, entry in recorded.items()
        if path.startswith("armwright.") and entry["kind"] != "attribute"
    }
    without_samples = interface.describe_interface(exports, {})
    require(release, promise, interface.broken_names(of_exports, without_samples))
    copy_files(release)
    current = interface.describe_interface(exports, live_samples())
    require(release, promise, interface.broken_names(recorded, current))


@each_release
def test_commands_and_flags_stay(release):
    current = command_line.describe_commands(app)
    problems = command_line.broken_commands(load(release, "commands"), current)
    require(release, "its command lines keep working", problems)


@each_release
def test_the_apps_addresses_stay(release):
    recorded = load(release, "routes")
    problems = changed_figures(recorded, command_line.describe_routes(recorded))
    require(release, "the app answers at its addresses", problems)


@pytest.mark.parametrize(("release", "name"), recorded_in("figures"))
def test_keys_verdicts_and_figures_stay(release, name, request):
    run = RUNS[name]
    if run.is_slow and not os.environ.get("CI"):
        pytest.skip("is slow; set CI to run it")
    real_files = request.getfixturevalue("real") if run.needs_real_files else None
    if not run.example:
        copy_files(release)
    output = output_of(run, real_files)
    if "error" in output.get("json", {}) and output["exit_status"] == 2:
        _require_recorded_refusal(release, name, output["json"]["error"])
    if not run.needs_real_files:
        problems = broken_keys(load(release, f"keys/{name}"), keys_of(output))
        require(release, f"the output of `{run.command}` keeps its keys", problems)
    problems = changed_figures(load(release, f"figures/{name}"), figures_of(output))
    require(release, f"`{run.command}` keeps its verdicts and figures", problems)


def _require_recorded_refusal(release, name, error):
    """Say why an input is now refused, in place of listing every key that is then missing."""
    if load(release, f"figures/{name}")["exit_status"] != 2:
        require(release, f"`{RUNS[name].command}` accepts its files", [str(error)])


@pytest.mark.parametrize(("release", "name"), recorded_in("contents"))
def test_stored_files_open_with_the_same_content(release, name):
    copy_files(release)
    try:
        content = figures_of(READERS[name](name))
    except InputError as error:
        problems = [f"it is refused: {error}"]
    else:
        problems = changed_figures(load(release, f"contents/{name}"), content)
    require(release, f"its {name} opens in every later release", problems)


@each_release
@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.real_time
def test_files_for_other_programs_are_written_as_before(release, name):
    copy_files(release)
    Path(name).unlink()
    WRITERS[name]()
    problems = changed_figures(load(release, f"contents/{name}"), figures_of(READERS[name](name)))
    require(release, f"a program that reads its {name} keeps working", problems)
