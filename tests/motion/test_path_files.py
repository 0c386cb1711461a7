import numpy as np
import pytest
from support.references import close
from support.studies import STUDY, edited

import armwright as aw
from armwright.motion.path_file import read_path

MOVE, T = aw.Move([0, 0.5], [1.2, 1.8], 1), np.linspace(0, 1, 101)


def table(header, *columns):
    rows = (",".join(f"{value:.10f}" for value in row) for row in np.column_stack(columns))
    return "\n".join([header, *rows, ""])


JOINTS = table("time,shoulder,elbow", T, MOVE.at(T).q)


@pytest.fixture
def follow(write):
    def follow(text, **changes):
        write("path.csv", text)
        return aw.verify(write("study.yaml", STUDY), {"move.file": "path.csv"} | changes).cases[0]

    return follow


@pytest.mark.parametrize(
    "text",
    [
        JOINTS,
        "\ufeffTaught on Monday;;\r\n\r\n"
        + JOINTS.replace(",", ";").replace(".", ",").replace("\n", "\r\n"),
        table("T [ms],Q2 (deg),Q1 (deg)", 1000 * T + 5000, np.degrees(MOVE.at(T).q[:, ::-1])),
        table("t,q_0,q_1", T, MOVE.at(T).q).replace(",", "\t"),
        table("time,x (mm),y (mm)", T, 1000 * aw.load_arm("two-link").pose(MOVE.at(T).q)[:, :2, 3]),
    ],
    ids=range(5),
)
def test_a_sampled_quintic_is_followed_like_the_quintic(follow, write, text):
    case, expected = follow(text), aw.verify(write("plain.yaml", STUDY)).cases[0]
    close(case.run.reference, expected.run.reference, 1e-7)
    close(case.metrics["tracking_error"], expected.metrics["tracking_error"], 2e-6)


def test_a_duration_stretches_the_recording(follow):
    close(
        follow(JOINTS, **{"move.duration": "2 s"}).run.reference[:2001:2],
        MOVE.at(np.linspace(0, 1, 1001)).q,
        1e-7,
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (edited(JOINTS, "elbow", "elbw"), "path.csv:1: no column gives the position of 'elbow'"),
        (
            edited(JOINTS, "\n0.0200000000", "\n0.0100000000"),
            "path.csv:4: the time 0.01 s does not follow",
        ),
        (edited(JOINTS, ",0.5000000000\n", ",\n"), "path.csv:2: elbow: the cell is empty"),
        (edited(JOINTS, ",0.5000000000\n", ",#DIV/0!\n"), "path.csv:2: elbow: .* not an angle"),
        (edited(JOINTS, "time", "time (kg)"), "not a time"),
        (table("time,q1,q2,q3", T, T, T, T), "the arm has 2 joints"),
        (table("time,q1,q2,grip", T, T, T, T), "unknown column 'grip'"),
        (table("time,x,y", T, 0.5025 + T / 2, 0 * T), "path.csv:42: at 0.4 s the path is outside"),
        (JOINTS.partition("\n")[2], "no row is a header"),
    ],
    ids=range(9),
)
def test_a_bad_path_is_refused_by_name(follow, text, cause):
    with pytest.raises(aw.InputError, match=cause):
        follow(text)


@pytest.mark.parametrize("error", ["#REF!", "#DIV/0!", "#N/A", "####"])
def test_a_spreadsheets_error_is_no_comment(write, two_link, error):
    path = write("path.csv", f"time,q1,q2\n0,0,0.5\n# a note\n{error},0.3,2\n2,0.6,0.5\n")
    with pytest.raises(aw.InputError, match=r"path\.csv:4"):
        read_path(path, two_link, None)
