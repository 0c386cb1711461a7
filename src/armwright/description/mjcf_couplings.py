"""What ties an MJCF model's joints together: equalities and tendons."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import mujoco
import numpy as np

from armwright.description.model import Follows

_JOINT, _TENDON = int(mujoco.mjtEq.mjEQ_JOINT), int(mujoco.mjtEq.mjEQ_TENDON)


def followers(m: Any, joints: list[str]) -> dict[int, tuple[int, Follows]]:
    """By joint, the equality that makes it a straight-line function of another, and that tie."""
    ties: dict[int, tuple[int, Follows]] = {}
    for e in np.flatnonzero(m.eq_active0 & (m.eq_type == _JOINT)).tolist():
        own, leader = int(m.eq_obj1id[e]), int(m.eq_obj2id[e])
        offset, ratio, *higher = m.eq_data[e, :5].tolist()
        if leader < 0 or any(higher):
            continue
        if own in ties and ratio:  # One joint tied to two: the second follows it instead.
            own, leader, offset, ratio = leader, own, -offset / ratio, 1 / ratio
        own_rest, leader_rest = m.qpos0[m.jnt_qposadr[[own, leader]]].tolist()
        ties.setdefault(
            own, (e, Follows(joints[leader], ratio, own_rest + offset - ratio * leader_rest))
        )
    return ties


def couplings(m: Any, modelled: set[int]) -> Iterator[tuple[str, str, list[int]]]:
    """The tag, a description and the joints of each tie besides the `modelled` equalities."""
    for t in range(m.ntendon):
        wraps = slice(m.tendon_adr[t], m.tendon_adr[t] + m.tendon_num[t])
        kinds, items = m.wrap_type[wraps], m.wrap_objid[wraps]
        sites = items[kinds == int(mujoco.mjtWrap.mjWRAP_SITE)]
        joints = items[kinds == int(mujoco.mjtWrap.mjWRAP_JOINT)].tolist()
        name = m.tendon(t).name or str(t)
        yield "tendon", f"the tendon '{name}'", joints + _joints_between(m, m.site_bodyid[sites])
    for e in np.flatnonzero(m.eq_active0 & (m.eq_type != _TENDON)).tolist():
        ends = np.array([m.eq_obj1id[e], m.eq_obj2id[e]])
        if m.eq_type[e] != _JOINT:
            bodies = (
                m.site_bodyid[ends] if m.eq_objtype[e] == int(mujoco.mjtObj.mjOBJ_SITE) else ends
            )
            names = " to ".join(f"'{m.body(body).name}'" for body in bodies)
            yield "equality", f"a closed loop from {names}", _joints_between(m, bodies)
        elif e not in modelled:
            yield "equality", "a joint equality that is no straight line", ends[ends >= 0].tolist()


def _joints_between(m: Any, bodies: Any) -> list[int]:
    """The joints that move some of these bodies and not all."""
    chains = []
    for body in bodies:
        chains.append(chain := {int(body)})
        while body := m.body_parentid[body]:
            chain.add(int(body))
    between = set().union(*chains) - set.intersection(*chains) if chains else set()
    return np.flatnonzero(np.isin(m.jnt_bodyid, list(between))).tolist()
