"""The set-up in a program's header: reading it, changing it, and who may overrule it."""

import csv
import json
from pathlib import Path

import pytest
from support.gantry import GANTRY
from support.studies import run

from armwright import InputError
from armwright.lab import load_setup, paint
from armwright.lab.program_setup import (
    load_own_setup,
    overruled_notices,
    own_setup_text,
    setup_notices,
)
from armwright.lab.setup import differing_keys
from armwright.lab.setup_comment import MAX_SETUP
from armwright.lab.setup_writer import with_setup, without_setup

MC, PY = Path("a.mc"), Path("a.py")
CODE = "int main() { queue_velocity_polynomials(0 * joint_positions(), 1); }\n"


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "header",
    [
        "// setup: {tick: 0.1, canvas: {size: [8, 4]}}\n",
        "\ufeff//Set-up:{version: 1, tick: 100 ms,\r\n  // canvas: {size: [8, 4]}}\r\n",
        "// setup: {tick: 100 ms, # fast\n // canvas: {size: [8, 4]}}\n".replace(" ", "\xa0"),
        "/* Mine.\n   All mine. */\n\n// setup: {tick: 0.1,  # fast\n// canvas: {size: [8, 4]}}\n// {Notes}\n",
        '#!/usr/bin/env python\n"""Mine.\n\nimport this\n"""\n\n# setup: {tick: 0.1, canvas: {size: [8, 4]}}\n',
    ],
)
def test_a_header_is_read_and_all_else_has_its_default(header):
    setup = load_own_setup(header + CODE, MC)
    assert (setup.tick, setup.canvas.size) == (0.1, (8, 4))
    assert differing_keys(setup, load_setup()) == ["tick", "canvas.size"]
    assert not setup_notices(header + CODE)


@pytest.mark.parametrize(
    ("source", "line"),
    [
        ("// setup: two links, 40 and 30\n" + CODE, None),
        ("// Setup: the arm starts at home\n" + CODE, None),
        ("// setup: {L1: 40, L2: 30}\n" + CODE, 1),
        ("// setup: {a two-link arm. It has one gun: red}\n" + CODE, 1),
        ("// setup: {see my notes\n" + CODE, 1),
        ("// Mine\n// setup: arm: two-link\n" + CODE, 2),
        ("//\xa0setup:\xa0arm:\xa0two-link\n" + CODE, 1),
        (CODE + "// setup: {arm: two-link}\n", 2),
        ("/* setup: {arm: two-link} */\n" + CODE, 1),
        ("/*\n// setup: {arm: two-link} */\n" + CODE, 2),
        ('"""Mine.\n# setup: {arm: two-link}"""\nx = 1\n', 2),
    ],
)
def test_a_plain_comment_stays_one_and_a_near_miss_gets_a_notice(source, line):
    assert load_own_setup(source, MC) is None and own_setup_text(source) is None
    assert [notice.split()[1] for notice in setup_notices(source)] == ([str(line)] if line else [])


@pytest.mark.parametrize(
    ("lines", "line", "words"),
    [
        ("{arm: painter,\n// canvas: {shap: dome}}", 3, "Did you mean 'shape'"),
        ("{tick: 0.1,\n//\n// arm: absent.urdf}", 4, "absent.urdf"),
        ("{arm: painter", 2, "close every bracket"),
        ("{arm: painter}, tick: 0.1}", 2, "after its closing"),
        ("{arm: painter}\n// setup: {tick: 0.1}", 3, "second set-up"),
        ("{version: 2}", 2, "can't read version"),
        pytest.param("{arm: " + "x" * MAX_SETUP + "}", 2, "10,000", id="long"),
    ],
)
def test_a_mistake_has_the_programs_file_and_line(lines, line, words):
    with pytest.raises(InputError) as caught:
        load_own_setup(f"// Mine\n// setup: {lines}\n{CODE}", MC)
    assert (caught.value.file, caught.value.line) == ("a.mc", line) and words in str(caught.value)


def test_a_change_keeps_all_other_text_and_the_units_as_typed():
    before, after = "\ufeff// Mine \t\r\n  // setup: ", " # why\r\n// More.\r\n\r\n" + CODE
    source = before + "{tick: 100 ms,\r\n// start: [0, 45 deg], gun: {flow: 3}}" + after
    changed = with_setup(source, MC, {"canvas.size": [8, 4.5], "gun.flow": None})
    text = "{version: 1, tick: 100 ms, start: [0, 45 deg],\r\n//         canvas: {size: [8, 4.5]}}"
    assert changed == before + text + after


@pytest.mark.parametrize(("path", "mark"), [(MC, "//"), (PY, "#")])
def test_a_change_keeps_each_note_within_the_braces(path, mark):
    def program(*lines):
        return f"{mark} setup: " + f"\n{mark}         ".join(lines) + "\n"

    source = program(
        "{version: 1, tick: 0.1,  # Slow, for Zoë's {old} laptop }",
        "# It was 0.05.",
        "start: [0, 1],  # Folded",
        "gun: {flow: 3},  # Thick",
        "}",
    )
    changed = with_setup(source, path, {"gun.flow": 4, "start": None, "canvas.size": [8, 4]})
    assert changed == program(
        "{version: 1, tick: 0.1,  # Slow, for Zoë's {old} laptop }",
        "# It was 0.05.",
        "# Folded",
        "gun: {flow: 4},  # Thick",
        "canvas: {size: [8, 4]}}",
    )
    assert load_own_setup(changed, path).tick == 0.1
    assert with_setup(changed, path, {}) == changed


@pytest.mark.parametrize(("path", "line_start"), [(MC, "\n// "), (MC, "\r\n//"), (PY, "\n#")])
@pytest.mark.parametrize(
    ("typed", "changed"),
    [
        ("{ # Mine|tick: 0.1}", "{version: 1,  # Mine|tick: 0.2}"),
        ("{# Mine }|version: 1, tick: 0.1}", "{  # Mine }|version: 1, tick: 0.2}"),
        ("{tick: 0.1,# Slow|arm: a#b}", '{version: 1, tick: 0.2,  # Slow|arm: "a#b"}'),
        (
            "{tick: 0.1,|# Which arm|arm: 'a #b'}",
            '{version: 1, tick: 0.2,|# Which arm|arm: "a #b"}',
        ),
        ("{gun: {flow: 3}, # Thick|tick: 0.1}", "{version: 1,|# Thick|tick: 0.2}"),
    ],
)
def test_a_note_stays_in_its_place_through_repeated_changes(path, line_start, typed, changed):
    mark = line_start.strip()
    newline = line_start.partition(mark)[0]
    source = f"{mark} setup: {typed.replace('|', line_start)}{newline}"
    expected = f"{mark} setup: {changed.replace('|', f'{newline}{mark}         ')}{newline}"
    for _ in range(2):
        source = with_setup(source, path, {"tick": 0.2, "gun.flow": None})
        assert source == expected


def test_a_note_before_the_only_key_does_not_hide_the_set_up():
    assert load_own_setup("// setup: {  # Slow\n//   tick: 0.1}\n" + CODE, MC).tick == 0.1


@pytest.mark.parametrize(
    ("path", "source"),
    [
        (MC, CODE),
        (MC, ""),
        (MC, "// No end of line"),
        (MC, "\ufeff// Mine\r\n\r\n" + CODE),
        (MC, "/* Mine */ int x; /* and\n more */\n" + CODE),
        (PY, '#!/usr/bin/env python\n"""Mine."""\nx = 1\n'),
    ],
)
def test_a_set_up_is_added_from_a_lab_file_and_taken_away_again(write, path, source):
    name = write("Zoë's {arm}, #2: null.yaml", GANTRY).name
    lab = write("lab.yaml", f"version: 1\narm: {json.dumps(name)}  # Mine\ngun:\n  flow: 3\n")
    changes = {"canvas.size": [8, 4], "start": [1e-7, -2, 3, 0], "gun.direction": "-x"}
    added = with_setup(source, lab.with_name(path.name), changes, base=lab.read_text("utf-8"))
    setup = load_own_setup(added, lab.with_name(path.name))
    assert differing_keys(setup, load_setup(lab, changes)) == []
    assert without_setup(added) == source
    if path == PY:
        assert added.startswith("#!") and compile(added, "a.py", "exec").co_consts[0] == "Mine."


@pytest.mark.slow
def test_an_explicit_set_up_wins_and_set_goes_on_top(write):
    program = write("a.mc", "// setup: {tick: 0.1, arm: slider-painter}\n" + CODE)
    lab = write("lab.yaml", "version: 1\ntick: 0.5\narm: slider-painter")
    own = paint(program)
    assert (own.ticks, own.notices) == (10, ())
    overruled = paint(program, lab)
    assert overruled.ticks == 2 and overruled.notices[0].endswith("differs in tick")
    done = run("paint", "a.mc", "--set", "tick=0.25", "--set", "start=[0, 1, 2]", "--json")
    assert (json.loads(done.stdout)["ticks"], done.stderr.count("notice")) == (4, 0)
    done = run("paint", "a.mc", "--setup", "lab.yaml")
    assert "after 2 ticks" in done.stdout and "differs in tick" in done.stderr


def test_a_wrong_set_up_exits_2_unless_it_is_overruled(write):
    source = "\n// setup: {tick: 7}\n" + CODE
    done = run("paint", write("a.mc", source))
    assert done.exit_code == 2 and "a.mc:2: tick" in done.stderr
    assert "mistake on line 2" in overruled_notices(source, MC, load_setup())[0]
    assert overruled_notices("// setup: {tick: 50 ms}\n", MC, load_setup()) == []


@pytest.mark.slow
def test_in_a_class_no_program_chooses_its_set_up_or_has_its_arm_read(write):
    write("class/ann.mc", "// setup: {tick: 0.5}\n" + CODE)
    write("class/bob.mc", "// setup: {arm: spoilt.urdf}\n" + CODE)
    write("class/spoilt.urdf", "<robot")
    done = run("paint", "class")
    rows = list(csv.DictReader(Path("marks.csv").read_text("utf-8-sig").splitlines()))
    assert done.exit_code == 0 and [row["ticks"] for row in rows] == ["20", "20"]
    for row, key in zip(rows, ("tick", "arm"), strict=True):
        assert row["notices"].endswith(f"differs in {key}") and row["notices"] in done.stdout


def test_a_note_after_a_set_up_outlasts_it():
    source = "// Mine\n// setup: {tick: 0.1,\n//   arm: painter} Slow, on purpose.\n" + CODE
    assert without_setup(source) == "// Mine\n// Slow, on purpose.\n" + CODE
