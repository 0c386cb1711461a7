"""Campaigns over targets for the tool."""

import pytest

import armwright as aw
from armwright.verification.campaign.axes import read_axes
from armwright.verification.campaign.space import Space
from armwright.verification.study import read_study

COMMON = """version: 1
arm: two-link
controller: {type: computed-torque, omega: 30}
requirements: {tracking_error: 0.1}
"""
MOVE = COMMON + "move: {from: [0, 1], by: {xyz: [-0.1, 0, 0]}, duration: 1 s}\n"


def space_of(path):
    study = read_study(path, {})
    return Space(study.base, read_axes(study.document.child("vary"), study, 6), study.folder)


@pytest.mark.parametrize(
    "vary",
    [
        "move.to: {from: {xyz: [0.5, 0, 0]}, to: {xyz: [0, 0.5, 0]}}",
        "move.to.xyz: {from: [0.5, 0, 0], to: [0, 0.5, 0]}",
        "move.by: {from: {xyz: [-0.1, 0, 0]}, to: {xyz: [-0.2, 0, 0]}}",
        "move: {to: {xyz: {from: [0.3, 0.3, 0], to: [0.3, 0.5, 0]}}}",
        "move.from: {from: [0, 1], to: [0.2, 1]}",
        "move.from: {from: [0, 1], to: [0.2, 1]}, move.to: [[1, 1], {xyz: [0.5, 0, 0]}]",
    ],
)
def test_a_range_never_interpolates_solved_joint_values(write, vary):
    with pytest.raises(aw.InputError, match="Give a list"):
        space_of(write("study.yaml", f"{MOVE}vary: {{{vary}}}"))


def test_listed_travels_go_with_other_ranges(write, two_link):
    vary = "vary: {move.by.xyz: [[-0.1, 0, 0], [-0.2, 0, 0]], plant.payload: {from: 0, to: 0.1}}"
    cases = space_of(write("study.yaml", MOVE + vary)).cases
    start = two_link.pose([0, 1])[0, 3]
    travels = [two_link.pose(case.setup.move.target)[0, 3] - start for case in cases]
    assert travels == pytest.approx([-0.1, -0.2])
