"""An instability that friction hides, somewhere inside a campaign's ranges."""

import numpy as np
import pytest

import armwright as aw
from armwright.verification.campaign import summary_text

STUDY = """\
version: 1
arm: two-link
move: {from: [-1.5, 1.5], by: [0.02, 0.02], duration: 1 s, settle: 0.3 s}
controller: {type: pd, kp: [600, 100], kd: [50, 7]}
loop: {delay: 3 ms}
requirements: {peak_torque: 80 %}
vary:
  move.from: {from: [-1.5, -1.5], to: [-1.5, 1.5]}
samples: 128
"""

PEAKED_LAW = """\
import numpy as np

class Law:
    def __init__(self, context, setting):
        self.arm = context.arm
        self.gain = 1 + 0.5 / (1 + ((setting - 0.6183) / 0.002) ** 2)
    def initial_state(self, measured):
        return []
    def step(self, state, measured, reference):
        feedback = [600, 100] * (reference.q - measured.q) + [50, 7] * (reference.qd - measured.qd)
        return self.arm.inverse_dynamics(*reference) + self.gain * feedback, state
"""


def test_every_sample_has_its_stability_checked(write):
    path = write("study.yaml", STUDY)
    campaign = aw.verify(path).campaign
    assert campaign.failing_share == pytest.approx(0.3, abs=0.02)
    assert campaign.failures.keys() == {"stability"}
    assert campaign.stability_checked == campaign.runs
    assert f"Stability was checked on all {campaign.runs}." in summary_text.verdict(campaign)
    assert aw.verify(path, campaign.worst["stability"].set).cases[0].failures == ("stability",)
    # The edge that the campaign finds is where single runs turn unstable.
    edge = max(map(abs, campaign.parameters[0].passes), key=lambda x: x < 1)
    for elbow, passes in ((edge - 0.06, False), (edge + 0.06, True)):
        assert aw.verify(path, {"move.from": [-1.5, elbow]}).passed == passes


def test_past_4096_samples_the_verdict_says_which_had_which_check(write):
    changes = {"samples": 4200, "vary": "{plant.payload: {from: 0, to: 0.1}}", "move.duration": 0.2}
    result = aw.verify(write("study.yaml", STUDY), changes)
    campaign = result.campaign
    assert result.passed and 4096 + 2 <= campaign.stability_checked < campaign.runs
    skipped = campaign.runs - campaign.stability_checked
    assert f"{skipped} were only simulated" in summary_text.verdict(campaign)
    assert any(item.startswith(f"stability: {skipped} samples") for item in result.not_checked)


def test_the_search_finds_an_instability_that_no_checked_sample_has(write, monkeypatch):
    monkeypatch.setattr("armwright.verification.campaign.campaign.FULL_SAMPLES", 8)
    write("law.py", PEAKED_LAW)
    changes = {
        "controller": "{type: 'law.py:Law', settings: {setting: 0}}",
        "move.from": [-1.5, 0.7],
        "vary": "{controller.settings.setting: {from: 0, to: 1}}",
    }
    result = aw.verify(write("study.yaml", STUDY), changes)
    campaign = result.campaign
    assert result.cases[0].passed and campaign.failing_share == 0 and not result.passed
    found = campaign.worst["stability"].set["controller.settings.setting"]
    assert np.isclose(found, 0.6183, atol=0.002)
