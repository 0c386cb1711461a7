"""A subclass of a built-in law keeps the checks of the settings that it passes on."""

import pytest
from support.studies import STUDY, edited

import armwright as aw
from armwright.simulation.simulator import runner_of
from armwright.verification.study import read_study

MOVE = aw.Move([0, 0.5], [1, 1], duration=1)


class Plain(aw.PD):
    def step(self, state, measured, reference):
        return super().step(state, measured, reference)


class Extended(Plain):
    def __init__(self, context, extra=0.0, **settings):
        super().__init__(context, **settings)
        self.extra = extra


class Renamed(aw.PD):
    def __init__(self, context, speed, mode="bias"):
        aw.PD.__init__(self, context, speed, compensate=mode)


class HasDefaults(aw.PD):
    def __init__(self, context, omega=20.0, zeta=0.7, **settings):
        super().__init__(context, omega, zeta, **settings)


class Integrating(aw.FeedforwardPID):
    pass


class KeepsItsOwn(aw.PD):
    def __init__(self, context, omega, compensate):
        super().__init__(context, 20.0 if omega == "auto" else omega, compensate="none")
        self.share = compensate


class AddsAChoice(aw.PD):
    def compensation(self, q, qd):
        if self.compensate == "half":
            return self.arm.gravity_torque(q) / 2
        return super().compensation(q, qd)


class SetsItsGains(aw.PD):
    def __init__(self, context, stiffness):
        super().__init__(context)
        self.kp = float(stiffness)
        self.kd = 5.0


class OnlyDamps(aw.PD):
    def __init__(self, context, kd):
        super().__init__(context, kp=0.0, kd=kd)


@pytest.mark.parametrize(
    ("law", "settings", "key", "cause"),
    [
        (Plain, {"omega": 20, "compensate": "gravty"}, "compensate", "Did you mean 'gravity'"),
        (Extended, {"omega": 20, "compensate": "gravty"}, "compensate", "Did you mean 'gravity'"),
        (Renamed, {"speed": 20, "mode": "gravty"}, "mode", "Did you mean 'gravity'"),
        (AddsAChoice, {"omega": 20, "compensate": "gravty"}, "compensate", "unknown value"),
        (Integrating, {"omega": 20, "inertia": "ful"}, "inertia", "Did you mean 'full'"),
        (Plain, {"omega": 20, "scheduled": "no"}, "scheduled", "unknown value"),
        (Extended, {"omega": -20}, "omega", "more than zero"),
        (Renamed, {"speed": float("nan")}, "speed", "not a finite"),
        (Plain, {"omega": 20, "kp": 100, "kd": 1}, "kp", "does not go with omega"),
        (HasDefaults, {"kp": 100, "kd": 1}, "kp", "does not go with omega"),
        (Extended, {"kp": 100}, "kd", "is missing"),
    ],
)
def test_a_bad_inherited_setting_is_refused(two_link, law, settings, key, cause):
    with pytest.raises(aw.InputError, match=cause) as caught:
        aw.Simulator(two_link, MOVE, aw.Controller(law, settings))
    assert caught.value.key == f"controller.settings.{key}"


@pytest.mark.parametrize(
    ("law", "settings"),
    [
        (Extended, {"omega": 20, "zeta": 0, "extra": -1, "compensate": "none"}),
        (KeepsItsOwn, {"omega": "auto", "compensate": 0.5}),
        (AddsAChoice, {"omega": 20, "compensate": "half"}),
        (SetsItsGains, {"stiffness": 100}),
        (HasDefaults, {"omega": None, "kp": 100, "kd": 1}),
        (OnlyDamps, {"kd": 3}),
    ],
)
def test_a_subclass_may_redefine_and_add_settings(two_link, law, settings):
    simulator = aw.Simulator(two_link, MOVE, aw.Controller(law, settings))
    assert runner_of(simulator).setup.controller.settings == settings


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("{omega: 20, compensate: gravty}", "Did you mean 'gravity'"),
        ("{omega: [1, 2, 3]}", "one for each joint"),
        ("{omega: 20 kg}", "frequency"),
    ],
)
def test_a_study_gives_the_settings_line(write, settings, cause):
    law = """import armwright as aw
class Law(aw.PD):
    def __init__(self, context, **settings):
        self.period = context.period
        super().__init__(context, **settings)
"""
    write("law.py", law)
    text = edited(
        STUDY, "feedforward-pid", "law.py:Law", "omega: 30 rad/s", f"settings: {settings}"
    )
    with pytest.raises(aw.InputError, match=cause) as caught:
        read_study(write("study.yaml", text), {})
    assert caught.value.line == 11
