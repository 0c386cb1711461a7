import os

import pytest

from armwright.files.writing import write_atomically, write_output
from armwright.parsing import InputError
from armwright.parsing.xml_file import parse_xml
from armwright.parsing.yaml_file import parse_yaml


def test_entries_know_their_line_and_key():
    entry = parse_yaml("a:\n  b:\n    - 1\n    - x\n", "f").child("a").child("b").items()[1]
    assert (entry.value, str(entry.place)) == ("x", "f:4: a.b[1]")


def test_aliases_and_merges_expand():
    document = parse_yaml("a: &x {p: 1, q: [2]}\nb: {<<: *x, p: 3 mm}\nc: [*x, '4', 'no']\n", "f")
    assert document.plain() == {
        "a": {"p": 1, "q": [2]},
        "b": {"p": 0.003, "q": [2]},
        "c": [{"p": 1, "q": [2]}, "4", "no"],
    }


@pytest.mark.parametrize("text", ["[1,2,3]", "[1, 2, 3]", "[1.0,2, 3]"])
def test_commas_that_only_separate_are_accepted(text):
    assert parse_yaml(text, "f").plain() == [1, 2, 3]


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{i}: &a{i} [*a{i - 1}, *a{i - 1}]\n" for i in range(1, 60))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a: 1\nb: 2\na: 3\n", "f:3: a: 'a' is given twice, first on line 1"),
        ("a: 1\nb: [1, 2\nc: 3\n", "f:2: not valid YAML"),
        ("a:\n\tb: 1\n", "f:2: not valid YAML"),
        ("a: 1\n---\nb: 2\n", "second document"),
        ("a: [0,5, 1,2]", "'0,5' looks like a decimal comma"),
        ("a: [0,5; 1,2]", "'0,5' looks like a decimal comma"),
        ("a: &x [*x]", "no anchor"),
        ("a: !!python/object/apply:os.getcwd []", "tag"),
        ("a: \x00", "not valid YAML"),
        pytest.param("[" * 5000, "deeper than 100", id="deep"),
        pytest.param(BOMB, "aliases expanded", id="aliases"),
    ],
)
def test_bad_yaml_is_refused_with_its_cause(text, cause):
    with pytest.raises(InputError) as caught:
        parse_yaml(text, "f")
    assert cause in str(caught.value)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('<!DOCTYPE r [<!ENTITY a "b">]><r>&a;</r>', "entity 'a'"),
        pytest.param("<a>" * 200 + "</a>" * 200, "deeper than 100", id="deep"),
        ('<robot>\n<link name="x">\n', "f:3: not valid XML: no element found. Check that <link"),
    ],
)
def test_bad_xml_is_refused_with_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_xml(text.encode(), "f")


def test_a_write_that_fails_leaves_the_old_file_and_no_litter(write, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    path = write("report.html", "old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(InputError, match="No space left"):
        write_output(path, b"new")
    assert [(p.name, p.read_text()) for p in path.parent.iterdir()] == [("report.html", "old")]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such permissions")
@pytest.mark.parametrize("save", [write_output, write_atomically])
@pytest.mark.parametrize("mode", [0o600, 0o755, 0o664], ids=oct)
def test_a_file_that_is_replaced_keeps_its_permissions(write, save, mode):
    path = write("program.py", "old")
    path.chmod(mode)
    save(path, b"new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", mode)


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such permissions")
@pytest.mark.parametrize("save", [write_output, write_atomically])
def test_a_save_through_a_link_keeps_the_permissions_but_not_set_user_id(write, save):
    path = write("program.py", "old")
    path.chmod(0o6750)
    link = path.with_name("link.py")
    link.symlink_to(path)
    save(link, b"new")
    assert link.is_symlink()
    assert (path.read_text(), path.stat().st_mode & 0o7777) == ("new", 0o750)
