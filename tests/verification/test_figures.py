"""Whole studies against published figures, and against a loop that shares no code."""

import numpy as np
import pytest
from support.plain_loop import feedforward_pid_run
from support.references import close

import armwright as aw


def worst_mrad(case, name):
    return 1000 * case.metrics[name].max()


def test_the_course_design_gives_its_printed_results(real):
    result = aw.verify(real / "studies/pick-and-place.yaml")
    printed = [
        (0.70, 0.142, 0.386, [24.7, 4.7]),
        (9.18, 0.341, 0.151, [30.5, 7.1]),
        (0.75, 0.053, 0.400, [30.3, 7.1]),
    ]
    for case, (tracking, final, overshoot, torque) in zip(result.cases, printed, strict=True):
        close(worst_mrad(case, "tracking_error"), tracking, 0.15)
        close(worst_mrad(case, "final_error"), final, 0.05)
        close(worst_mrad(case, "overshoot"), overshoot, 0.05)
        close(case.metrics["peak_torque"], torque, 0.3)
    close(result.cases[2].metrics["required_torque"], [29.0, 6.8], 0.05)
    assert result.passed
    assert [case.passed for case in result.cases] == [True, False, True]


def test_the_course_design_fails_when_hurried(real):
    result = aw.verify(real / "studies/pick-and-place.yaml", {"move.duration": "0.7 s"})
    close(result.cases[2].metrics["required_torque"], [37.9, 9.6], 0.05)
    close(worst_mrad(result.cases[2], "overshoot"), 0.86, 0.05)
    assert result.cases[2].failures == ("overshoot", "torque_reserve")


@pytest.mark.parametrize(("duration", "saturates"), [(1.0, False), (0.36, True)])
def test_a_ur5_study_agrees_with_an_independent_loop(pin, real, write, duration, saturates):
    text = (real / "arms/ur5.urdf").read_text()
    arm = write(
        "ur5.urdf", text.replace('damping="0.0" friction="0.0"', 'damping="0.4" friction="0.2"')
    )
    start, target = [0.1, -1.2, 1, -0.5, 0.6, 0], [0.9, -0.6, 0.4, 0.2, 0.6, -0.9]
    study = f"""
version: 1
arm: ur5.urdf
move: {{from: {start}, to: {target}, duration: {duration}, settle: 0.3}}
controller: {{type: feedforward-pid, omega: 14, anti_windup: 40 ms}}
loop: {{rate: 1 kHz, delay: 2 ms, encoder: 0.01 mrad, velocity_filter: 0.6}}
plant: {{payload: 1.5 kg, friction_scale: 1.2}}
simulation: {{integrator: rk4, step: 0.5 ms}}
"""
    (case,) = aw.verify(write("study.yaml", study)).cases
    expected = feedforward_pid_run(
        *(pin, arm, np.array(start), np.array(target)),
        **{"duration": duration, "settle": 0.3, "omega": 14, "anti_windup": 0.04, "rate": 1000},
        **{"delay_ticks": 2, "encoder": 1e-5, "smoothing": 0.6, "substeps": 2},
        **{"payload": 1.5, "friction_scale": 1.2},
    )
    assert expected["saturation_time"].any() == saturates
    for name, values in expected.items():
        close(case.metrics[name], values)
