"""What the terminal, the JSON, the report, the replay and `size` show of a study with forces."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from support.force_studies import STIFFNESS, panels_of, report_of, verified, write_study
from support.studies import STUDY, run

import armwright as aw
from armwright.app.study_replays import replays_of
from armwright.app.verify.replay import force_text
from armwright.verification.contact_findings import stiffest_in_words
from armwright.verification.detection import residual_series

FAR_WALL = "{type: plane, xyz: [0.9, 0, 0], rpy: [0, -90 deg, 0], contact: {stiffness: 1e4}}"
CATALOG = """\
name,mass,rated_torque,peak_torque,max_speed,rotor_inertia,price
S,0.1,4,8,20,0.01,10
M,0.1,15,30,20,0.01,20
L,0.1,80,160,20,0.01,30
"""


def named(traces, name):
    return next(trace for trace in traces if trace.get("name") == name)


def test_the_stiffest_surface_that_is_shown_divides_a_pass_from_a_failure(tmp_path):
    slow = {"loop.delay": "8 ms", "requirements": "{final_force: 1000 N}"}
    result = verified(tmp_path, "impedance", slow | {STIFFNESS: 5e3})
    stiffest = result.to_dict()["cases"][0]["stiffest_surface"]
    assert stiffest == result.cases[0].stiffest_surface
    for factor in (0.9, 1.1):
        (case,) = verified(tmp_path, "impedance", slow | {STIFFNESS: factor * stiffest}).cases
        assert case.margins.is_stable == (factor < 1)


def test_the_terminal_and_junit_give_the_stiffest_surface_beside_the_surfaces_own(tmp_path):
    study = write_study(tmp_path, "impedance")
    output = run("verify", study, "--junit", tmp_path / "out.xml").output
    for text in (output, (tmp_path / "out.xml").read_text()):
        assert "In contact, the linear loop is stable up to" in text
        assert "'wall' has 2e4 N/m" in text


def test_a_stiffest_surface_is_rounded_down_and_its_extremes_have_words(tmp_path):
    pressing = verified(tmp_path, "impedance").cases[0].run

    def words(is_stable, **limits):
        found = SimpleNamespace(is_stable=is_stable, stiffest_by_surface=limits)
        return stiffest_in_words(found, pressing)

    assert "up to 3.19e4 N/m" in words(True, wall=31999.0)
    assert "every surface that was tried" in words(True, wall=math.inf)
    assert "unstable" in words(False, wall=0.0)
    assert words(False, wall=31999.0) is None  # The wall is softer, so it is not the cause.
    assert words(True) is None


def test_the_json_of_a_study_without_forces_has_none_of_their_keys(tmp_path):
    (tmp_path / "study.yaml").write_text(STUDY)
    (case,) = aw.verify(tmp_path / "study.yaml").to_dict()["cases"]
    assert {"stiffest_surface", "margins_in_contact", "why_no_detection_time"}.isdisjoint(case)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"controller.collision_threshold": 20}, "force 1 goes undetected"),
        ({"plant.payload": 1}, "while none of plant.forces acts"),
        (
            {"plant.forces": "[{force: [20, 0, 0], to: 0.7}, {force: [1, 0, 0], from: 1}]"},
            "force 2 goes undetected",
        ),
    ],
)
def test_a_detection_time_with_no_value_says_why(tmp_path, changes, words):
    result = verified(tmp_path, "pushed", changes)
    assert result.cases[0].failures == ("detection_time",)
    assert words in result.to_dict()["cases"][0]["why_no_detection_time"]
    result.write_junit(tmp_path / "out.xml")
    assert words in (tmp_path / "out.xml").read_text()


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("pushed", {}),
        ("pushed", {"controller.payload": "identify", "plant.payload": 0.5}),
        ("admittance", {}),
        ("impedance", {"job.parts.bit": "{mass: 1 kg}", "job.steps.hold.grasp": "bit"}),
    ],
)
def test_the_plotted_residual_peaks_as_the_compiled_metric_does(tmp_path, name, changes):
    (case,) = verified(tmp_path, name, changes).cases
    peaks = abs(residual_series(case.run)[:-1]).max(axis=0)
    assert peaks == pytest.approx(case.metrics["torque_residual"], rel=1e-6)


def test_the_report_plots_the_force_with_its_true_peak_and_the_torque_of_the_press(tmp_path):
    result = verified(tmp_path, "impedance")
    (case,) = result.cases
    report = report_of(result, tmp_path)
    sizes = panels_of(report, "Contact force")[""]
    assert sizes[0]["y"][-1] == pytest.approx(10, abs=0.1)
    assert named(sizes, "peak_force")["y"] == [pytest.approx(case.metrics["peak_force"], rel=1e-5)]
    along = panels_of(report, "Force along the press")[""]
    assert {(trace["x"][0], trace["y"][0]) for trace in along[1:]} == {(0, 10), (0.6, 9), (0.6, 11)}
    lever = 0.3 * math.sin(1.5)
    weight = 2 * 9.81 * 0.15 * math.cos(1.5)
    required = panels_of(report, "Required torque")["elbow"][0]
    assert required["y"][-1] == pytest.approx(weight - 10 * lever, rel=1e-4)
    for words in ("presses with [10, 0, 0] N", "stiffness 20000 N/m", "5a. Forces and contact"):
        assert words in report
    assert "The law is the study's own" not in report


def test_a_bode_plot_shows_the_loop_that_an_admittance_has_its_margin_from(tmp_path):
    result = verified(tmp_path, "admittance")
    report = report_of(result, tmp_path)
    phases = [
        phase
        for label, traces in panels_of(report, "Bode plots").items()
        if label.endswith("phase")
        for phase in named(traces, "crossover")["y"]
    ]
    least = np.degrees(result.cases[0].metrics["phase_margin"].min())
    assert 180 + min(phases) == pytest.approx(least, abs=0.5)
    assert "all, at the force sensor" in report
    assert "nan°" not in report


def test_what_forces_leave_unchecked_is_said(tmp_path):
    changes = {"requirements.torque_reserve": "5 %", "obstacles.far": FAR_WALL}
    pushed = "\n".join(verified(tmp_path, "pushed", changes).not_checked)
    assert "torque_reserve: it leaves out plant.forces;" in pushed
    assert "never touches 'far'" in pushed
    pressing = "\n".join(verified(tmp_path, "impedance", changes).not_checked)
    assert "torque_reserve: it leaves out any contact force but `press`" in pressing
    assert "never touches 'far', so" in pressing
    assert "'wall'" not in pressing


def test_keys_that_nothing_reads_get_a_notice(tmp_path):
    changes = {
        "loop.force_filter": "100 Hz",
        "loop.encoder": 0,
        "controller.collision_threshold": 3,
    }
    idle = {
        name: {notice.split()[0] for notice in verified(tmp_path, name, changes).notices}
        for name in ("impedance", "admittance", "pushed")
    }
    assert idle["impedance"] == {"loop.force_filter", "controller.collision_threshold"}
    assert idle["admittance"] == {"loop.encoder", "controller.collision_threshold"}
    assert idle["pushed"] == {"loop.force_filter"}


def test_the_replay_shows_the_contact_force(tmp_path):
    replay = replays_of(verified(tmp_path, "impedance"))["nominal"]
    assert [force_text(replay, t) for t in (0, 0.8)] == ["contact 0.0 N", "contact 10.0 N"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "key", "heavy"),
    [
        ("impedance", "job.steps.hold", "{press: [30 N, 0, 0], requirements: null}"),
        ("pushed", "plant.forces", "[{force: [40 N, 0, 0], from: 0.7 s}]"),
    ],
)
def test_sizing_takes_a_stronger_motor_for_a_harder_force(tmp_path, name, key, heavy):
    study = write_study(tmp_path, name)
    (tmp_path / "motors.csv").write_text(CATALOG)
    # The elbow's lever is about 0.3 m, so those forces need more than the 8 N m of the row S.
    chosen = [
        aw.size(study, tmp_path / "motors.csv", changes).joints[1].choice.name
        for changes in ({}, {key: heavy})
    ]
    assert chosen == ["S", "M"]
