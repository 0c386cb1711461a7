"""An arm whose joints are the gun's x, y, z and tilt, and paintings of given joint paths."""

from pathlib import Path

import numpy as np

from armwright.lab import Painting
from armwright.lab.spray import Sprayer

GANTRY = """\
version: 1
convention: standard
base: {rpy: [0, 90 deg, 0]}
joints:
  - {name: x, type: prismatic, alpha: -90 deg}
  - {name: y, type: prismatic, theta: -90 deg, alpha: 90 deg}
  - {name: z, type: prismatic, alpha: 90 deg}
  - {name: tilt, alpha: -90 deg}
"""


def painting_of(setup, q, flow=7.0):
    """Spray along the joint path `q`. `flow` may have a value for each row, with NaN for off."""
    q = np.asarray(q, dtype=float)
    guns = np.column_stack(
        [np.broadcast_to(flow, len(q)), np.full((len(q), 2), setup.gun.sizes[1])]
    )
    guns[0] = np.nan
    sprayer = Sprayer(setup)
    sprayer.spray(q[:-1], q[1:], guns[1:])
    record = np.column_stack([q, 0 * q, np.nan * q, guns])
    return Painting(Path("a.mc"), True, None, "", (), sprayer.levels, record, setup)
