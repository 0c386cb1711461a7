"""A job's report, its lines in the terminal, and its JUnit file."""

import json
import re
from xml.etree import ElementTree

import numpy as np
import pytest

import armwright as aw
from armwright.cli.study_output import print_matrix
from armwright.verification import Check, matrix
from armwright.verification.report import page, plots, spans
from armwright.verification.report.hardware_plan import hardware_plan
from armwright.verification.report.job_tables import job_tables
from armwright.verification.report.steps_section import steps_section
from armwright.verification.report.tool_plots import tool_figures
from armwright.verification.report.trip_thresholds import trips
from armwright.verification.step_outcomes import step_outcomes

MARKUP = "</script><img src=x onerror=alert(1)><b>蓋&amp;"
# The tool starts at (0.66, 0.15), and the box's ball is 0.1 m from the wall there.
STUDY = """\
version: 1
arm: two-link
job:
  from: [0, 30 deg]
  cycles: 2
  parts: {box: {mass: 0.5 kg, collision: [{type: sphere, radius: 20 mm}]}}
  steps:
    - {name: grip, grasp: box, settle: 0.2 s, touch: [wall]}
    - name: carry
      to: [70 deg, 100 deg]
      duration: 1 s
      settle: 0.3 s
      requirements: {tracking_error: 2 mrad, settling_time: 1 s, obstacle_clearance: 5 mm}
    - {release: box, settle: 0.2 s}
    - {name: back, to: [0, 30 deg], duration: 1 s, settle: 0.3 s, requirements: {peak_torque: 30}}
obstacles:
  - {name: wall, type: plane, xyz: [0.779808, 0, 0], rpy: [0, -90 deg, 0]}
  - {name: lamp, type: sphere, radius: 0.05, xyz: [0, 2, 0]}
controller: {type: feedforward-pid, omega: 30 rad/s, anti_windup: 50 ms, payload: known}
requirements: {tracking_error: 8 mrad, tool_final_error: 1 mm}
"""
IN_THE_WAY = {"obstacles.lamp.xyz": [0.2, 0.57, 0]}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    path = tmp_path_factory.mktemp("job") / "job.yaml"
    path.write_text(STUDY, "utf-8")
    return path


@pytest.fixture(scope="module")
def passing(study):
    return aw.verify(study)


@pytest.fixture(scope="module")
def colliding(study):
    return aw.verify(study, IN_THE_WAY)


def lines(figure, panel, name):
    """Return the start, the end and the height of each piece of a panel's lines with a name."""
    pieces = []
    for trace in figure.panels[panel][1]["data"]:
        if trace.get("name") == name:
            pieces += zip(trace["x"][::3], trace["x"][1::3], trace["y"][::3], strict=True)
    return sorted(pieces)


def test_a_limit_is_drawn_only_where_it_holds(passing):
    error, arrival, torque, _ = plots.response_figures(passing)
    above = [line for line in lines(error, 0, "tracking_error") if line[2] > 0]
    first_cycle = [(0, 0.2, 8), (0.2, 1.2, 2), (1.5, 2.7, 8)]
    assert above == [*first_cycle, (3, 3.2, 8), (3.2, 4.2, 2), (4.5, 5.7, 8)]
    assert lines(torque, 1, "peak_torque") == [
        (start, start + 1.3, limit) for start in (1.7, 4.7) for limit in (-30, 30)
    ]
    band = 1000 * 0.01 * np.radians(70)  # By default it is a hundredth of the step's travel.
    expected = [(start, start + 0.3, sign * band) for start in (1.2, 4.2) for sign in (-1, 1)]
    np.testing.assert_allclose(lines(arrival, 0, "settling_time"), expected, rtol=1e-5)
    _, clearance = tool_figures(passing)
    assert lines(clearance, 0, "obstacle_clearance") == [(0.2, 1.5, 5), (3.2, 4.5, 5)]
    touching = clearance.panels[0][1]["layout"]["shapes"][0]
    assert touching["path"] == "M0,0H0.2V1H0ZM3,0H3.2V1H3Z"


def test_the_torques_are_those_with_the_part_that_is_held(passing):
    arm = aw.load_arm("two-link")
    empty, loaded = (arm.with_payload(m).gravity_torque(np.radians([0, 30]))[0] for m in (0, 0.5))
    curve = plots.torque_check_figure(passing).panels[0][1]["data"][0]
    assert np.interp([0.1, 2.9], curve["x"], curve["y"]) == pytest.approx([loaded, empty], rel=1e-5)
    assert max(curve["y"]) == pytest.approx(passing.cases[0].metrics["required_torque"][0], 1e-3)
    plan = hardware_plan(passing)
    gravity = dict(zip(plan["gravity"].head, plan["gravity"].rows[0], strict=True))
    assert gravity["At start, with no part"] == f"{empty:.3g} N m"
    assert gravity["After the job's step 'grip', with “box”"] == f"{loaded:.3g} N m"
    assert plan["parts"] == ["“box” of 0.5 kg"]


def test_the_following_error_trip_allows_what_the_loosest_step_does(passing):
    assert trips(passing.cases).following_error == pytest.approx([0.016, 0.016])


def test_the_plots_of_the_tool_agree_with_plane_geometry(passing):
    def tool(q):
        angles = np.cumsum(q, axis=1)
        return np.exp(1j * angles) @ [0.4, 0.3]

    run = passing.cases[0].run
    error, clearance = (figure.panels[0][1]["data"][0] for figure in tool_figures(passing))
    rows = np.rint(1000 * np.array(error["x"])).astype(int)
    distances = 1000 * abs(tool(run.reference) - tool(run.q))
    assert error["y"] == pytest.approx(distances[rows], abs=2e-6)
    assert max(error["y"]) == pytest.approx(distances.max(), abs=2e-6)
    carrying, empty = np.interp([0.21, 2.9], clearance["x"], clearance["y"])
    assert (carrying, empty) == pytest.approx((100, 120), abs=0.1)


def test_checks_name_their_step_and_a_clearance_its_pair(colliding, tmp_path, capsys):
    where = "in step 'carry', between the part 'box' and 'lamp'"
    print_matrix(colliding)
    printed = capsys.readouterr().out
    assert re.search(rf"obstacle_clearance .* FAIL  {where}\n", printed)
    assert re.search(r"carry +box +0.20 s +1.30 s  FAIL: collision, obstacle_clearance\n", printed)
    colliding.write_junit(tmp_path / "out.xml")
    root = ElementTree.parse(tmp_path / "out.xml")
    assert where in root.find(".//testcase[@name='obstacle_clearance[arm]']/failure").get("message")


def test_a_step_that_collides_after_the_first_collision_does_not_pass(colliding):
    (case,) = colliding.cases
    assert [fault.step for fault in case.faults] == ["carry"]
    outcomes = step_outcomes(case)
    assert [outcome.statuses for outcome in outcomes] == [["pass"] * 2, ["fail"] * 2] * 2
    assert outcomes[3].failures["collision"].startswith("the tool hits the obstacle 'lamp' at 2.")
    _, figure = tool_figures(colliding)
    crosses = figure.panels[0][1]["data"][-1]
    assert len(crosses["x"]) == 4 and crosses["x"][0] == pytest.approx(case.faults[0].time)
    assert "between the part 'box' and 'lamp'" in figure.notes[0]


def test_rounding_is_shown_as_zero_unless_it_fails(passing):
    def shown(limit):
        check = Check("tool_final_error", None, 2e-12, limit, 0.5, passed=limit > 2e-12)
        return matrix.cell_of(passing.cases[0], check).value

    assert (shown(1e-3), shown(1e-12)) == ("0 mm", "2e-09 mm")


def test_the_job_is_described_with_what_a_case_changes(study):
    cases = [{"name": "light"}, {"name": "heavy", "set": {"job.parts.box.mass": 0.75}}]
    described = dict(job_tables(aw.verify(study, {"cases": cases})))
    steps = described["The job's steps, in SI"].rows
    assert steps[0][1] == "grasps box; holds still for 0.2 s; may touch wall"
    assert steps[3][2:4] == ["[0, 0.5236]", "[0.6598, 0.15, 0]"]
    assert described["Parts, in the tool's frame: what differs in heavy"].rows[0][1] == "0.75"
    wall = described["Obstacles, in the world"].rows[0]
    assert wall[1] == "plane through [0.779808, 0, 0], facing [-1, 0, 0]"


def test_the_steps_after_a_fault_are_not_blamed(study):
    changes = {"job.parts.box.mass": 9, "joints.shoulder.range": [-1, 2]}
    result = aw.verify(study, changes)
    outcomes = step_outcomes(result.cases[0])
    assert [outcome.verdict for outcome in outcomes[2:]] == ["not reached"] * 2
    assert "left its range" in outcomes[1].failures["range"]
    assert matrix.worst_cells(result.cases[0])["peak_torque"].where == ""


def test_thousands_of_steps_make_few_lines():
    starts = np.arange(10_000.0)
    same = spans.Stretches(np.ones(10_000), starts, starts + 0.5, "limit")
    assert spans.joined(same) == [(0, 9999.5, 1)]
    assert len(spans.joined(same._replace(values=starts))) == 400


@pytest.mark.slow
def test_a_report_of_200_steps_is_not_much_larger_than_one_of_four(study, passing):
    there = {"to": [0.1, "30 deg"], "duration": 0.2}
    back = {"to": [0, "30 deg"], "duration": 0.2}
    result = aw.verify(study, {"job.steps": [there, back] * 100, "job.cycles": 1})
    (timeline,) = steps_section(result).timelines
    assert [bar.outcome.number for row in timeline.rows for bar in row] == list(range(1, 201))
    assert len(page.render(result)) - len(page.render(passing)) < 400_000


def test_names_stay_text_in_a_browser(browser, write, tmp_path):
    name = json.dumps(MARKUP)
    text = STUDY.replace("name: grip", 'name: "<b>"').replace("name: carry", f"name: {name}")
    text = re.sub(r"(?<=[ {])(box|lamp)\b", lambda _: name, text).replace(
        "[0, 2, 0]", "[0, 0.8, 0]"
    )
    text = text.replace("name: back", 'name: "<i>&lt;"')
    aw.verify(write("job.yaml", text)).write_report(tmp_path / "report.html")
    tab = browser.new_page()
    trouble = []
    tab.on("pageerror", lambda error: trouble.append(error))
    tab.goto((tmp_path / "report.html").as_uri())
    tab.wait_for_function("() => [...document.querySelectorAll('.plot')].every(p => p.data)")
    assert trouble == [] and tab.locator("img").count() == 0
    assert tab.locator(".timeline .held").all_inner_texts() == [MARKUP] * 2
    assert tab.locator(".timeline .pass").count() == 8
    assert "<i>&lt;" in tab.locator(".annotation-text").all_text_contents()
    assert tab.inner_text(".by-step").count(MARKUP) >= 2
    assert tab.evaluate("() => document.documentElement.scrollWidth <= innerWidth")
