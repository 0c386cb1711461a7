"""The built-in laws use only what a user's own law can."""

import ast
import importlib.util
import inspect
import sys

import numpy as np
import pytest

import armwright as aw
from armwright.controllers import Choice, Flag, PerJoint
from armwright.linear import TimeVaryingLQR

MOVE = aw.Move([0, 0.5], [1, 1], duration=0.4, settle=0.1)
LOOP = aw.Loop(delay=0.001, encoder=1e-4, velocity_filter=0.5)
PLANT = aw.Plant(payload=0.3)
# These do matrix algebra on plain arrays, and know nothing of the loop or of the arm.
PLAIN_NUMPY = ("augmented", "discrete_gains", "weight_matrix")


def public_import(node):
    """Return an import from Armwright as a user would write it. Every name must be public."""
    if node.module == "armwright.type_aliases":  # Annotations are never evaluated.
        return ""
    lines = []
    for alias in node.names:
        if alias.name in PLAIN_NUMPY:
            lines.append(f"from {node.module} import {alias.name}")
            continue
        packages = ("armwright", ".".join(node.module.split(".")[:2]))
        exporters = [
            package
            for package in packages
            if alias.name in getattr(importlib.import_module(package), "__all__", ())
        ]
        assert exporters, f"{alias.name} is not public"
        lines.append(f"from {exporters[0]} import {alias.name}")
    return "\n".join(lines)


def users_source(law):
    statements = []
    for node in ast.parse(inspect.getsource(inspect.getmodule(law))).body:
        if isinstance(node, ast.ImportFrom) and node.module.startswith("armwright"):
            statements.append(public_import(node))
        else:
            statements.append(ast.unparse(node))
            for inner in ast.walk(node):
                if isinstance(inner, ast.Import | ast.ImportFrom):
                    assert "armwright" not in ast.unparse(inner)
                if isinstance(inner, ast.Attribute) and inner.attr.startswith("_"):
                    assert ast.unparse(inner.value) == "self"
    return "\n".join(statements)


@pytest.fixture
def copy_of(tmp_path, monkeypatch):
    """Give a function that writes a built-in law into a user's file, and imports it from there."""

    def copy(law):
        path = tmp_path / "mine.py"
        path.write_text(users_source(law), "utf-8")
        spec = importlib.util.spec_from_file_location("mine", path)
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, "mine", module)
        spec.loader.exec_module(module)
        return getattr(module, law.__name__)

    return copy


@pytest.mark.parametrize(
    ("law", "settings"),
    [
        (aw.PD, {"omega": 20, "zeta": [1, 0.8], "scheduled": True}),
        (aw.PD, {"kp": 200, "kd": [20, 3], "compensate": "gravity"}),
        (aw.ComputedTorque, {"omega": 25}),
        (aw.FeedforwardPID, {"omega": 15, "integral_limit": 1}),
        (aw.FeedforwardPID, {"omega": [20, 25], "inertia": "full"}),
        (TimeVaryingLQR, {"Q": [1e4, 1e4, 10, 10], "R": 0.01}),
    ],
)
def test_a_copy_of_the_source_gives_the_same_run_compiled(two_link, copy_of, law, settings):
    ours, theirs = (
        aw.simulate(two_link, MOVE, aw.Controller(each, settings), LOOP, PLANT)
        for each in (law, copy_of(law))
    )
    assert theirs.compiled
    np.testing.assert_allclose(theirs.q, ours.q, rtol=0, atol=1e-9)
    np.testing.assert_allclose(theirs.torque, ours.torque, rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    "settings",
    [
        {"omega": -1},
        {"omega": [1, 2, 3]},
        {"omega": 20, "kp": 100},
        {"kp": 100},
        {"omega": 20, "compensate": "gravty"},
        {"omega": 20, "scheduled": "no"},
    ],
)
def test_a_copy_refuses_the_same_settings_in_the_same_words(two_link, copy_of, settings):
    messages = []
    for law in (aw.PD, copy_of(aw.PD)):
        with pytest.raises(aw.InputError) as error:
            aw.simulate(two_link, MOVE, aw.Controller(law, settings))
        messages.append(str(error.value))
    assert messages[0] == messages[1]


def test_a_copy_varies_in_a_compiled_batch_and_is_checked_there(two_link, copy_of):
    key = "controller.settings.omega"
    ours, theirs = (
        aw.Simulator(two_link, MOVE, aw.Controller(law, {"omega": 20}))
        for law in (aw.ComputedTorque, copy_of(aw.ComputedTorque))
    )
    batch = theirs.run_batch({key: [10, 30]})
    assert batch.compiled
    for name, values in ours.run_batch({key: [10, 30]}).metrics.items():
        np.testing.assert_allclose(batch.metrics[name], values, rtol=0, atol=1e-9)
    with pytest.raises(aw.InputError, match="more than zero"):
        theirs.run_batch({key: [10, -30]})


def test_a_subclass_of_a_copy_keeps_its_checks_and_may_add_a_choice(two_link, copy_of):
    class Halved(copy_of(aw.PD)):
        def compensation(self, q, qd):
            if self.compensate == "half":
                return self.arm.gravity_torque(q) / 2
            return super().compensation(q, qd)

    aw.Simulator(two_link, MOVE, aw.Controller(Halved, {"omega": 20, "compensate": "half"}))
    for settings in ({"omega": 20, "compensate": "third"}, {"omega": -1}, {"kp": 100}):
        with pytest.raises(aw.InputError):
            aw.Simulator(two_link, MOVE, aw.Controller(Halved, settings))


def test_a_study_checks_the_unit_of_a_declared_setting(tmp_path):
    (tmp_path / "mine.py").write_text(users_source(aw.ComputedTorque), "utf-8")
    study = tmp_path / "study.yaml"
    study.write_text(
        "version: 1\n"
        "arm: two-link\n"
        "move: {from: [0, 0.5], to: [1, 1], duration: 1 s, settle: 0.2 s}\n"
        "controller: {type: 'mine.py:ComputedTorque', settings: {omega: 30 rad/s}}\n"
        "requirements: {tracking_error: 10 mrad}\n"
    )
    assert aw.verify(study).passed
    with pytest.raises(aw.InputError, match=r"controller\.settings\.omega"):
        aw.verify(study, set={"controller.settings.omega": "30 kg"})


def test_settings_and_check_that_mean_something_else_are_left_alone(two_link):
    class Own:
        SETTINGS = {"gain": "any number", "mode": Choice(("a",)), "on": Flag()}  # noqa: RUF012

        def __init__(self, context, gain, mode):
            assert np.ndim(gain) == 0

        def check(self):
            raise AssertionError

        def initial_state(self, measured):
            return None

        def step(self, state, measured, reference):
            return 0 * measured.q, state

    aw.Simulator(two_link, MOVE, aw.Controller(Own, {"gain": -1, "mode": "b"}))


def test_an_unknown_kind_of_setting_is_refused():
    with pytest.raises(aw.InputError, match="Did you mean 'stiffness'"):
        PerJoint("stifness")
