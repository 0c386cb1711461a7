"""Many long cases take no more memory than a few, and a long path hides no flick."""

import tracemalloc

import numpy as np
from support.studies import STUDY

import armwright as aw
from armwright.verification import verifier


def test_series_past_the_budget_are_freed_and_come_back_the_same(write, monkeypatch):
    cases = [{"name": f"case {i}", "set": {"plant.payload": i / 100}} for i in range(24)]
    path, changes = write("study.yaml", STUDY), {"cases": cases, "move.settle": 29}
    kept = aw.verify(path, changes)
    series = kept.cases[0].run.q.nbytes * 4
    monkeypatch.setattr(verifier, "_KEPT_SERIES", 0)
    monkeypatch.setattr(verifier, "_GROUP_SIZE", 0)
    tracemalloc.start()
    freed = aw.verify(path, changes)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < len(cases) * series / 2
    assert freed.to_dict() == kept.to_dict()
    assert np.array_equal(freed.cases[7].run.demand, kept.cases[7].run.demand)


def test_the_required_torque_counts_a_flick_between_two_ticks(two_link):
    t = np.r_[0, 1, 2.001 + 0.001 * np.arange(9), 3, 4]
    flick = np.r_[0, 0, 1e-3 * np.sin(np.pi * np.arange(9) / 8) ** 2, 0, 0]
    move = aw.Move.through(t, np.column_stack([0 * t, 0.5 + flick]))
    controller = aw.Controller(aw.ComputedTorque, {"omega": 5})
    run = aw.simulate(two_link, move, controller, aw.Loop(rate=100))
    dense = abs(two_link.inverse_dynamics(*move.at(np.linspace(2, 2.01, 5001)))).max(axis=0)
    assert np.allclose(run.metrics["required_torque"], dense, rtol=0.01)
