"""What ties an MJCF model's joints together: equalities and tendons."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import mujoco
import numpy as np

from armwright.description.mjcf_model import MjcfModel
from armwright.description.model import Coupling, Follows

_JOINT = int(mujoco.mjtEq.mjEQ_JOINT)
_LOOPS = (int(mujoco.mjtEq.mjEQ_CONNECT), int(mujoco.mjtEq.mjEQ_WELD))
_WRAPPED_GEOMS = (int(mujoco.mjtWrap.mjWRAP_SPHERE), int(mujoco.mjtWrap.mjWRAP_CYLINDER))


@dataclass(frozen=True)
class Tie:
    """An equality that makes a joint an affine function of its leader."""

    equality: int
    leader: int
    follows: Follows


def active_equalities(model: MjcfModel) -> list[int]:
    """Return the numbers of the equalities that are in force at the start."""
    if model.is_disabled("equality"):
        return []
    return np.flatnonzero(model.compiled.eq_active0).tolist()


def followers(model: MjcfModel) -> dict[int, Tie]:
    """Return the tie of each joint that follows another, by the joint's number."""
    m = model.compiled
    ties: dict[int, Tie] = {}
    for equality in active_equalities(model):
        own = int(m.eq_obj1id[equality])
        leader = int(m.eq_obj2id[equality])
        offset, ratio, *higher = m.eq_data[equality, :5].tolist()
        if m.eq_type[equality] != _JOINT or leader < 0 or any(higher):
            continue
        if own in ties and ratio:  # One joint tied to two: the second follows it instead.
            own, leader = leader, own
            offset = -offset / ratio
            ratio = 1 / ratio
        own_rest, leader_rest = m.qpos0[m.jnt_qposadr[[own, leader]]].tolist()
        follows = Follows(model.joints[leader], ratio, own_rest + offset - ratio * leader_rest)
        ties.setdefault(own, Tie(equality, leader, follows))
    return ties


def couplings(model: MjcfModel, ties: dict[int, Tie]) -> Iterator[Coupling]:
    """Yield every tendon, and every equality besides those of the ties."""
    m = model.compiled
    for tendon in range(m.ntendon):
        name = m.tendon(tendon).name or str(tendon)
        names = model.joint_names(tendon_joints(model, tendon))
        yield Coupling(f"the tendon '{name}'", names, model.section("tendon"))
    modelled = {tie.equality for tie in ties.values()}
    place = model.section("equality")
    for equality in active_equalities(model):
        ends = np.array([m.eq_obj1id[equality], m.eq_obj2id[equality]])
        if m.eq_type[equality] in _LOOPS:
            joins_sites = m.eq_objtype[equality] == int(mujoco.mjtObj.mjOBJ_SITE)
            bodies = m.site_bodyid[ends] if joins_sites else ends
            route = " to ".join(f"'{model.bodies[body]}'" for body in bodies)
            names = model.joint_names(model.joints_between(bodies))
            yield Coupling(f"a closed loop from {route}", names, place)
        elif m.eq_type[equality] == _JOINT and equality not in modelled:
            names = model.joint_names(ends[ends >= 0])
            yield Coupling("a joint equality that is no straight line", names, place)


def tendon_joints(model: MjcfModel, tendon: int) -> list[int]:
    """Return the joints that change a tendon's length, also by moving a geom that it wraps."""
    m = model.compiled
    first = m.tendon_adr[tendon]
    path = slice(first, first + m.tendon_num[tendon])
    kinds = m.wrap_type[path]
    items = m.wrap_objid[path]
    joints = items[kinds == int(mujoco.mjtWrap.mjWRAP_JOINT)].tolist()
    sites = items[kinds == int(mujoco.mjtWrap.mjWRAP_SITE)]
    geoms = items[np.isin(kinds, _WRAPPED_GEOMS)]
    return joints + model.joints_between([*m.site_bodyid[sites], *m.geom_bodyid[geoms]])
