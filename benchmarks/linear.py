"""Linear snapshots beside Pinocchio's analytic derivatives, and what margins add to a study.

python benchmarks/linear.py STUDY.yaml...
"""

import argparse
import logging
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pinocchio as pin
from timing import interleaved, machine, ratio_line

import armwright as aw
from armwright import linear
from armwright.verification import run_verdict

SNAPSHOTS = 10_000


def snapshots():
    """Pinocchio's results are not even copied out; Armwright's make a whole checked model."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "arm.urdf"
        aw.load_arm("seven-axis").save(path)
        arm, model = aw.load_arm(path), pin.buildModelFromUrdf(str(path))
    data, t = model.createData(), np.arange(SNAPSHOTS) / 1000
    q, qd, u = np.random.default_rng(0).uniform(-1, 1, (3, SNAPSHOTS, 7))
    x, rows = np.hstack([q, qd]), list(zip(q, qd, u - arm.damping * qd, strict=True))

    def theirs():
        for row in rows:
            pin.computeABADerivatives(model, data, *row)

    taken = interleaved({"ours": lambda: linear.linearize(arm, t, x, u), "theirs": theirs}, 21)
    np.testing.assert_allclose(linear.linearize(arm, t, x, u).A[-1, 7:, :7], data.ddq_dq, atol=1e-8)
    print(f"{'per snapshot':44}{'Armwright':>12}{'Pinocchio':>13}")
    return ratio_line("seven-axis", *(1e9 * seconds / SNAPSHOTS for seconds in taken.values()), 5)


def margins(study):
    """The check of stability is counted with the margins."""

    def without():
        nothing = run_verdict._Analysis(None, None, None, (np.nan, np.nan))
        with patch.object(run_verdict, "_analysis", return_value=nothing):
            aw.verify(study).to_dict()

    full, bare = interleaved(
        {"with": lambda: aw.verify(study).to_dict(), "without": without}, 9
    ).values()
    return ratio_line(Path(study).name, 1e3 * (full - bare), 1e3 * bare, 1, "ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("studies", nargs="+")
    studies = parser.parse_args().studies
    logging.disable(logging.WARNING)
    print(machine())
    met = snapshots()
    print(f"{'a warm verify, in one process':44}{'margins add':>12}{'without':>13}")
    sys.exit(0 if all([met, *map(margins, studies)]) else 1)
