"""A sag with no value is put down to the joint that is overloaded."""

import numpy as np
import pytest

import armwright as aw
from armwright.simulation.metrics.catalog import why_no_sag
from armwright.verification.matrix import worst_cells
from armwright.verification.remedies.advice import advise

ARM = """\
version: 1
convention: standard
joints:
  - {name: pan, alpha: 90 deg, mass: 2, inertia: [0.1, 0.1, 0.1], max_torque: 50}
  - {name: lift, a: 0.4, mass: 3, com: [-0.2, 0, 0], max_torque: 200}
  - {name: elbow, a: 0.3, mass: 2, com: [-0.1, 0, 0], max_torque: 12}
"""

STUDY = """\
version: 1
arm: arm.yaml
move: {from: [0, 0, -1.5], to: [0, 0, 0], duration: 1 s, settle: 0.5 s}
controller: {type: pd, kp: 2000, kd: 30, compensate: none}
plant: {payload: 5 kg}
requirements: {predicted_sag: 4 deg}
"""


@pytest.fixture
def verify(write):
    write("arm.yaml", ARM)
    return lambda changes: aw.verify(write("study.yaml", STUDY), changes)


@pytest.mark.parametrize(
    "changes", [{}, {"move.from": [0, 0, 0], "move.to": [0, 0, -1.5], "move.cycles": 1}], ids=str
)
def test_the_overloaded_joint_is_named(verify, changes):
    result = verify(changes)
    (case,) = result.cases
    assert worst_cells(case)["predicted_sag"].joint == "elbow"
    assert [check.passed for check in case.checks] == [True, False, False]
    assert result.to_dict()["cases"][0]["metrics"]["predicted_sag"] == [0, None, None]
    reason = why_no_sag(case._case.setup)
    assert "'elbow' is overloaded" in reason and "its limit is 12 N m" in reason
    assert "'pan'" not in reason and "'lift'" not in reason


def test_an_overload_is_cured_by_less_load_and_not_by_gains(verify):
    (advice,) = advise(verify({}))
    assert advice.cause.startswith("Torque limits it: 'elbow' needs 18.6 N m just to hold")
    (remedy,) = [remedy for remedy in advice.remedies if remedy.changes]
    assert (remedy.name, remedy.cures) == ("A lighter payload", True)
    (case,) = verify(remedy.changes).cases
    assert np.isfinite(case.metrics["predicted_sag"]).all()
    assert why_no_sag(case._case.setup) is None
