import csv
import json
import math
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support.matrix_c import in_main
from support.studies import run

from armwright.lab import load_setup, paint
from armwright.lab.session import Session

OVER_THE_CANVAS = {"canvas.position": [30, 25], "time_limit": 20}
PYTHON = "from armwright.lab.program import *\n"
STROKE = in_main("gun_on(); queue_velocity_polynomials([0.02; 0], 2);")
LINKED = """\
version: 1
convention: standard
joints:
  - {name: turn, a: 4, reversed: true, max_acceleration: 2, max_velocity: 0.5}
  - {name: mirror, a: 3, follows: {joint: turn, ratio: 1}}
  - {name: slide, type: prismatic, range: [0, 1]}
"""


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_tick_limits_moves_and_then_calls_back(write):
    write("linked.yaml", LINKED)
    text = """
    void control() {
        printf("%g %g\\n", time(), [joint_positions(); joint_velocities(); tip_position(); tip_velocity()]');
        set_joint_velocities([9; 2]);
        if (time() > 0.99) finish();
    }
    int main() { on_tick(control); }"""
    painting = paint(
        write("a.mc", text), write("lab.yaml", "version: 1\narm: linked.yaml\ntick: 0.1")
    )
    rows = np.loadtxt(painting.output.splitlines())
    speeds = np.minimum(0.2 * np.arange(10), 0.5)
    angle = 0.1 * speeds.cumsum()
    slide = np.minimum(0.2 * np.arange(10), 1)
    assert rows[:, :4] == pytest.approx(
        np.column_stack([np.arange(1, 11) / 10, angle, slide, speeds])
    )
    assert rows[:, 5:8] == pytest.approx(
        np.column_stack([4 * np.cos(angle) + 3, -4 * np.sin(angle), slide]), abs=1e-5
    )
    assert rows[-1, 8:] == pytest.approx(
        [-2 * np.sin(angle[-1]), -2 * np.cos(angle[-1]), 0], abs=1e-5
    )
    assert "'slide' was held back by its range on 4 ticks" in painting.notices


def test_polynomials_and_gun_calls_run_in_order(write):
    text = """
    queue_velocity_polynomials([0, 0.1; 0, 0], 1); gun_on();
    queue_velocity_polynomials([0.1, 0, -0.03; 0, 0, 0], 0.5); gun_off();
    queue_velocity_polynomials([0; 0.01], 0.125); finish();"""
    painting = paint(write("a.mc", in_main(text)))
    assert painting.finished and np.flatnonzero(painting.is_spraying).tolist() == list(
        range(21, 31)
    )
    assert painting.q[-1] == pytest.approx([0.05 + 0.05 - 0.01 / 8, np.pi / 2 + 0.00125], abs=1e-12)


@pytest.mark.parametrize("seconds", [1, 1.01, 0.02])
def test_the_gun_switches_at_the_end_of_a_polynomial_of_any_length(write, seconds):
    text = f"""
    set_flow(0); gun_on(); queue_velocity_polynomials([0.05; 0], 1); set_flow(7);
    queue_velocity_polynomials([0; 0.001 / {seconds}], {seconds}); gun_off();
    queue_velocity_polynomials([0.1; 0], 1);"""
    painting = paint(write("a.mc", in_main(text)), load_setup(None, OVER_THE_CANVAS))
    assert painting.levels.any() and painting.speed_variation < 1e-6
    assert painting.straightness == pytest.approx(30 * (np.cos(0.05) - np.cos(0.051)))


def test_dynamics_give_the_torque_and_power_of_the_arm_with_its_load(write, browser):
    text = in_main("queue_velocity_polynomials([0, 1, -0.5; 0, -0.6, 0.3], 2);")
    lab = "version: 1\narm: two-link\nstart: [0.2, 0.5]\ntick: 0.01\ndynamics: true\npayload: "
    painting = paint(write("a.mc", text), write("lab.yaml", lab + "0.5 kg"))
    arm, (q, qd) = painting.setup.arm.with_payload(0.5), (painting.q, painting.qd)
    needed = arm.inverse_dynamics(
        (q[1:] + q[:-1]) / 2, (qd[1:] + qd[:-1]) / 2, np.diff(qd, axis=0) / 0.01
    )
    assert painting.torque[10:-10] == pytest.approx(needed[9:-10], abs=0.02)
    assert painting.power[100] == pytest.approx(needed[99] * qd[100], rel=0.02)
    assert q[-1] == pytest.approx([0.2 + 2 / 3, 0.1], abs=2e-3)
    heavy = paint("a.mc", write("lab.yaml", lab + "30 kg"))
    assert (abs(heavy.torque[1:]) <= arm.max_torque + 1e-9).all() and heavy.q[20, 0] < 0.15
    assert any("torque limit" in notice for notice in heavy.notices)
    painting.write_report(report := write("a.html", ""))
    (page := browser.new_page()).goto(report.as_uri())
    assert page.locator("figcaption").all_inner_texts() == [
        "Tip trace",
        "Tip speed",
        "Torque",
        "Power",
    ]
    assert page.locator(".js-plotly-plot").count() == 4


@pytest.mark.parametrize(
    ("name", "failure", "words", "line"),
    [
        ("a.mc", "while (true) {}", "may never end", 3),
        ("a.mc", "control();", "too many other calls", 3),
        ("a.mc", "zeros(99999);", "can't be 99999 x 99999", 3),
        ("a.mc", "inv(zeros(2));", "singular", 3),
        ("a.mc", ";", "Call finish()", 5),
        ("a.py", "while True: pass", "may never end", 4),
        ("a.py", "control()", "calls itself", 3),
        ("a.py", "bytearray(10**10)", "too much memory", 4),
        ("a.py", "set_flow(99)", "0 to 14", 4),
        ("a.py", "input()", "EOFError", 4),
        ("a.py", "7 ** 10**8", "one long operation", 4),
        ("a.py", "__import__('os')._exit(3)", "without warning", None),
        ("a.py", "pass", "Call finish()", 6),
    ],
)
@pytest.mark.real_time
def test_a_program_that_goes_wrong_ends_with_a_message_and_keeps_its_canvas(
    write, monkeypatch, name, failure, words, line
):
    monkeypatch.setattr("armwright.lab.session.PATIENCE", 2.0 if name == "a.py" else 20.0)
    texts = {
        "a.mc": f"void control() {{\nif (time() > 14.99)\n{failure}\n}}\nint main() {{ gun_on(); on_tick(control); }}",
        "a.py": f"{PYTHON}def control():\n    if time() > 14.99:\n        {failure}\ngun_on()\non_tick(control)",
    }
    painting = paint(write(name, texts[name]), load_setup(None, OVER_THE_CANVAS))
    assert not painting.finished and words in painting.error.message and painting.error.line == line
    assert painting.error.time == pytest.approx(painting.t[-1])
    if words in ("one long operation", "without warning"):  # The last ticks were never sent.
        assert painting.ticks >= 256
    else:
        assert painting.error.time == (20 if words == "Call finish()" else 15)
    assert painting.levels.mean() * 200 == pytest.approx(8 * 7 * painting.t[-1])


ENDLESS_C = """\
void work() {
    for (int i = 0; i < 900; i++) %s;
}
int main() {
    for (int i = 0; i < 3; i++)
        while (true) work();
}"""
ENDLESS_PYTHON = """\
def work():
    for i in range(900): print(i)
def main():
    while True: work()
main()"""
SLOW_TICKS = PYTHON + "from time import sleep\non_tick(lambda: sleep(0.01))"
GLUTTON = "a = bytes(1900 * 2**20)\nwhile True: a = (a, 1)"  # It leaves not even a little room.
QUEUE = "queue_velocity_polynomials([0; 0], 15);\n"


@pytest.mark.parametrize(
    ("name", "text", "patience", "words", "line"),
    [
        ("a.mc", ENDLESS_C % "", 60, "steps without a tick", 6),
        ("a.mc", ENDLESS_C % "tip_velocity()", 1.5, "1.5 s without a tick", 6),
        ("a.py", ENDLESS_PYTHON, 1, "1 s without a tick", 4),
        ("a.mc", in_main(3 * QUEUE), 60, "The time is up", 3),
        ("a.py", PYTHON + 3 * QUEUE.replace("0; 0", "[0], [0]"), 60, "The time is up", 3),
        ("a.py", SLOW_TICKS, 0.3, "6 s of real time", 3),
        ("é.py", "x = 1\n7 ** 10**8", 1, "one long operation", 2),
        ("a.py", GLUTTON, 60, "too much memory", 2),
    ],
    ids=["steps", "C", "Python", "queue in C", "queue", "real time", "operation", "memory"],
)
@pytest.mark.slow
@pytest.mark.real_time
def test_a_program_that_meets_a_limit_is_told_the_line(
    write, monkeypatch, name, text, patience, words, line
):
    monkeypatch.setattr("armwright.lab.session.PATIENCE", patience)
    error = paint(write(name, text), load_setup(None, {"time_limit": 20, "tick": 0.01})).error
    assert words in error.message and error.line == line


def test_an_endless_loop_that_prints_runs_out_of_steps_before_it_runs_out_of_time(
    write, monkeypatch
):
    monkeypatch.setattr("armwright.lab.session.PATIENCE", 60.0)
    text = in_main('matrix A = eye(30);\nwhile (true) {\n printf("%g\\n", A);\n}')
    painting = paint(write("a.mc", text))
    assert "steps without a tick" in painting.error.message and painting.error.line == 3
    assert len(painting.output) == 200_000 and painting.output.startswith("1 0 0")
    assert painting.notices == ("the output is cut at 200,000 characters",)


def test_a_stopped_program_has_no_error_and_has_not_finished():
    session = Session(STROKE, Path("a.mc"), load_setup(None, OVER_THE_CANVAS))
    session.allow(10)
    while session.ticks < 10 and session.ending is None:
        time.sleep(0.01)
    session.stop()
    session.wait()
    painting = session.painting()
    assert session.ending.is_stopped and not session.ending.is_finished
    assert (painting.finished, painting.error, painting.ticks) == (False, None, 10)
    assert painting.levels.any() and "the program was stopped before its end" in painting.notices


def test_a_stop_after_the_end_changes_nothing():
    session = Session(STROKE, Path("a.mc"), load_setup(None, OVER_THE_CANVAS))
    session.allow(math.inf)
    session.wait()
    session.stop()
    assert session.ending.is_finished and session.painting().finished


def test_one_program_gives_its_json_and_its_canvas(write):
    write(
        "a.mc",
        "\ufeff" + STROKE.replace("gun_on();", 'printf("<b>\\n"); gun_on();').replace("\n", "\r\n"),
    )
    done = run("paint", "a.mc", "--json", "--set", "canvas.position=[30, 25]")
    result = json.loads(done.stdout)
    assert (done.exit_code, result["finished"], result["ticks"], result["output"]) == (
        0,
        True,
        40,
        "<b>\n",
    )
    assert result["coat"]["mean"] == pytest.approx(8 * 7 * 2 / (18 * 8))
    assert result["straightness"] == pytest.approx(50 * np.sin(np.arctan(0.75) + 0.04) - 30)
    assert result["speed_variation"] < 1e-9 and Image.open("a.png").size == (400, 200)


def test_a_mistake_exits_2_and_leaves_an_earlier_canvas(write):
    earlier = write("a.png", "earlier")
    done = run("paint", write("a.mc", in_main("gun_on()")))
    assert done.exit_code == 2 and "a.mc, line 2, column 9: A semicolon" in done.stderr
    assert earlier.read_text() == "earlier"


def test_a_class_is_marked_whatever_its_programs_do(write):
    programs = {
        "=ann/a.mc": STROKE,
        "bob/A.PY": PYTHON
        + "gun_on()\nqueue_velocity_polynomials([[0.02], [0]], 2)\nprint('done')",
        "cy.mc": in_main("for (;;);"),
        "di.py": "def",
        "ed.mc": b"\xff\xfe\xfa",
        ".hidden/x.py": "",
    }
    for name, text in programs.items():
        write(name, text)
    done = run("paint", ".", "--set", "canvas.position=[30, 25]", "--png", "canvases")
    with open("marks.csv", encoding="utf-8-sig", newline="") as file:  # noqa: PTH123
        rows = list(csv.DictReader(file))
    assert done.exit_code == 1 and "may never end" in done.stdout
    assert [(row["program"], row["finished"]) for row in rows] == [
        ("cy.mc", "False"),
        ("di.py", "False"),
        ("ed.mc", "False"),
        ("'=ann/a.mc", "True"),
        ("bob/A.PY", "True"),
    ]
    assert rows[3]["mean"] == rows[4]["mean"] == "0.777778" and all(
        row["error"] for row in rows[:3]
    )
    assert Image.open("canvases/bob--A.PY.png").size == (400, 200)
