"""All that a study can do with a parameter follows from the declaration on its field."""

import dataclasses

import numpy as np
import pytest
from support.laws import MOVE, pid
from support.studies import STUDY

import armwright as aw
from armwright.settings.parameter import parameters_of
from armwright.simulation.setup_keys import PARAMETERS

NUMBERS = [
    key
    for key, parameter in PARAMETERS.items()
    if key.startswith(("plant.", "loop.")) and parameter.unit is not None
]
FLEXIBLE = {"plant.armature": 0.05, "plant.flexibility.resonance": "40 Hz"}


@pytest.mark.parametrize("section", [aw.Plant, aw.Loop, aw.Flexibility])
def test_every_field_is_declared(section):
    with_own_readers = ("joints", "payload_com", "payload_inertia", "forces")
    names = [field.name for field in dataclasses.fields(section)]
    assert list(parameters_of(section)) == [name for name in names if name not in with_own_readers]


@pytest.mark.parametrize("key", NUMBERS)
def test_a_value_out_of_bounds_or_in_a_wrong_unit_is_refused_at_its_key(write, key):
    path = write("study.yaml", STUDY)
    for value in ("-1 rad/s" if "resonance" in key else "-1", "3 N m"):
        with pytest.raises(aw.InputError) as caught:
            aw.verify(path, FLEXIBLE | {key: value})
        assert key in str(caught.value)


def test_a_plant_parameter_that_names_no_hardest_end_is_tried_at_both(two_link, monkeypatch):
    """Light links make friction too stiff for RK4, whichever way round a field scales them."""
    undeclared = dataclasses.replace(PARAMETERS["plant.mass_scale"], hardest_at=None)
    monkeypatch.setitem(PARAMETERS, "plant.mass_scale", undeclared)
    simulator = aw.Simulator(two_link, MOVE, pid(), plant=aw.Plant(friction_scale=0.1), metrics=[])
    assert simulator.run_batch({"plant.mass_scale": [1.0, 2.0]}).integrator == "rk4"
    assert simulator.run_batch({"plant.mass_scale": np.array([2.0, 0.1])}).integrator == "implicit"
