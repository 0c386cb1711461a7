"""Saving, earlier versions and the actions on files, without a browser."""

import dataclasses
import itertools
import json
import os
import sys

import pytest

from armwright.app import file_actions
from armwright.app.autosave import Draft, DraftSaver, revision_of
from armwright.app.versions import MAX_VERSIONS
from armwright.app.workspace import Workspace
from armwright.parsing import InputError


@pytest.fixture
def space(folder):
    (folder / "a.mc").write_text("start")
    return Workspace(folder)


def draft_of(space, text, sequence=1, **changes):
    draft = Draft(str(space.folder), "a.mc", text, revision_of("start"), "tab", sequence, True)
    return dataclasses.replace(draft, **changes)


def versions_of(space, name):
    return [version.read().decode() for version in space.versions.of(name)]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.mark.parametrize("order", list(itertools.permutations([1, 2, 3])))
def test_requests_may_come_in_any_order_and_twice(space, folder, order):
    saver = DraftSaver(space)
    for sequence in (*order, *order):
        saver.save(draft_of(space, f"text {sequence}", sequence))
    assert contents(folder) == {"a.mc": b"text 3"}
    assert saver.notices == ()


def test_a_repeat_after_a_restart_makes_no_copy(space, folder):
    DraftSaver(space).save(draft_of(space, "typed"))
    DraftSaver(space).save(draft_of(space, "typed", is_open=False))
    assert contents(folder) == {"a.mc": b"typed"}


def test_a_file_that_is_no_longer_text_is_kept_byte_for_byte(space, folder):
    (folder / "a.mc").write_bytes(b"\xff\r\n")
    DraftSaver(space).save(draft_of(space, "typed"))
    assert contents(folder) == {"a.mc": b"typed", "a-other.mc": b"\xff\r\n"}


def test_other_line_ends_and_a_byte_order_mark_are_no_conflict(space, folder):
    (folder / "a.mc").write_bytes(b"\xef\xbb\xbfone\r\ntwo")
    DraftSaver(space).save(draft_of(space, "typed", base=revision_of("one\ntwo")))
    assert contents(folder) == {"a.mc": b"\xef\xbb\xbftyped"}
    assert space.versions.of("a.mc")[0].read() == b"\xef\xbb\xbfone\r\ntwo"


@pytest.mark.parametrize("original", [b"one\r\ntwo\r\n", b"\xef\xbb\xbfone\ntwo\n"])
def test_a_change_that_is_undone_leaves_the_file_with_its_old_bytes(space, folder, original):
    (folder / "a.mc").write_bytes(original)
    saver = DraftSaver(space)
    base = revision_of("one\ntwo\n")
    saver.save(draft_of(space, "one!\ntwo\n", 1, base=base))
    assert contents(folder) == {"a.mc": original.replace(b"one", b"one!")}
    saver.save(draft_of(space, "one\ntwo\n", 2, base=base))
    assert contents(folder) == {"a.mc": original}


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems refuse such a name.")
def test_a_name_that_is_not_utf8_is_not_listed(space, folder):
    (folder / os.fsdecode(b"caf\xe9.mc")).write_text("// a.mc")
    (folder / "café.mc").write_text("")
    assert space.files("program") == ["a.mc", "café.mc"]
    assert file_actions.files_naming(space, "a.mc") == []


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({"folder": "/elsewhere"}, "belongs to the folder"),
        ({"name": "../a.mc"}, "outside the working folder"),
        ({"text": "é" * 600_000}, "limit of 1 MB"),
    ],
    ids=["folder", "name", "size"],
)
def test_a_refused_draft_changes_nothing(space, folder, changes, problem):
    with pytest.raises(InputError, match=problem):
        DraftSaver(space).save(dataclasses.replace(draft_of(space, "typed"), **changes))
    assert contents(folder) == {"a.mc": b"start"}


def test_a_version_is_kept_of_others_work_and_before_a_large_cut_but_not_at_each_key(space, folder):
    long = "start" + "x" * 60
    for length in range(6, len(long) + 1):
        space.write("a.mc", long[:length])
    space.write("a.mc", "")
    (folder / "a.mc").write_text("theirs")
    space.write("a.mc", "theirs!")
    assert versions_of(Workspace(folder), "a.mc") == ["start", long, "theirs"]
    assert json.loads((folder / ".armwright/versions.json").read_text()) == {"version": 1}


def test_thinning_keeps_the_first_version_and_the_latest(space):
    for number in range(MAX_VERSIONS + 10):
        space.replace("a.mc", str(number).encode())
    versions = versions_of(space, "a.mc")
    assert len(versions) == MAX_VERSIONS
    assert versions[0] == "start"
    assert versions[-20:] == [str(n) for n in range(MAX_VERSIONS - 11, MAX_VERSIONS + 9)]


def test_where_no_version_can_be_kept_typing_is_saved_but_nothing_is_deleted(space, folder):
    (folder / ".armwright").write_text("in the way")
    space.write("a.mc", "typed")
    for action in (lambda: file_actions.delete(space, "a.mc"), lambda: space.replace("a.mc", b"")):
        with pytest.raises(InputError):
            action()
    assert (folder / "a.mc").read_text() == "typed"


def test_versions_follow_a_rename_and_outlast_a_deletion(space, folder):
    space.write("a.mc", "second")
    assert file_actions.rename(space, "a.mc", " my v1.2 [x] ") == "my v1.2 [x].mc"
    file_actions.delete(space, "my v1.2 [x].mc")
    assert contents(folder) == {}
    assert space.versions.names() == ["my v1.2 [x].mc"]
    assert versions_of(space, "my v1.2 [x].mc") == ["start", "second"]


@pytest.mark.parametrize("action", [file_actions.rename, file_actions.copy])
@pytest.mark.parametrize("typed", ["", "b", "link.mc", "../c", ".c", "c\\d", "c.py", "c" * 300])
def test_a_taken_or_impossible_name_is_refused(space, folder, action, typed):
    (folder / "b.mc").write_text("other")
    (folder / "link.mc").symlink_to("nowhere")
    with pytest.raises(InputError):
        action(space, "a.mc", typed)
    assert contents(folder) == {"a.mc": b"start", "b.mc": b"other"}


def test_a_deleted_file_is_found_until_it_is_restored_though_its_name_is_taken(space, folder):
    space.write("a.mc", "mine")
    file_actions.delete(space, "a.mc")
    for i in range(MAX_VERSIONS + 5):
        space.replace("a.mc", f"new {i}".encode())
    file_actions.rename(space, "a.mc", "b")
    deleted = file_actions.deleted_files(Workspace(folder))
    assert {name: version.read() for name, version in deleted.items()} == {"b.mc": b"mine"}
    file_actions.restore(space, "b.mc", b"mine")
    assert file_actions.deleted_files(space) == {}


def test_a_script_for_the_library_is_not_listed_as_a_program(space, folder):
    (folder / "script.py").write_text("import armwright as aw\n")
    (folder / "stroke.py").write_text("import armwright\nfrom armwright import lab\n")
    assert space.files("program") == ["a.mc", "stroke.py"]


def test_deleting_a_link_leaves_its_file(space, folder):
    (folder / "link.mc").symlink_to("a.mc")
    file_actions.delete(space, "link.mc")
    assert contents(folder) == {"a.mc": b"start"}


def test_programs_are_listed_whatever_they_import_and_opened_files_stay_listed(space, folder):
    space.add_example("own-law")
    (folder / "plain.py").write_text("print(1)\n")
    (folder / "setup.py").write_text("print(1)\n")
    assert space.files("program") == ["a.mc", "plain.py"]
    space.remember("study", "own-law.yaml")
    space.remember("study", "gone.yaml")
    space.write("own-law.yaml", "")
    assert Workspace(folder).files("study") == ["own-law.yaml"]
