"""MJCF actuators: the torque limits and servos that they give, and what the model leaves out.

Under torque commands, the model's drive is an ideal source of torque within a symmetric limit.
An MJCF actuator gives gear * clip(gain * input + bias, forcerange), where the input is its control
or its activation.
As in MuJoCo's manual, `m` is the compiled `MjModel`.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator

import mujoco
import numpy as np

from armwright.description.caveats import Omission
from armwright.description.drivetrain import Servo
from armwright.description.mjcf_couplings import Tie, tendon_joints
from armwright.description.mjcf_model import MjcfModel
from armwright.type_aliases import Array

_ON_A_JOINT = (int(mujoco.mjtTrn.mjTRN_JOINT), int(mujoco.mjtTrn.mjTRN_JOINTINPARENT))
_UNBOUNDED = np.array([-math.inf, math.inf])
_LAST_GROUP = 30  # MuJoCo can switch off only the groups from 0 to this one.
_IDEAL_DRIVE = "the control law sets the torque directly, and the real drive may give less"
_POSITION_SERVO = "the position servo (an actuator's kp and kv, or biasprm)"
_DYNAMICS_OF_A_TARGET = ("none", "filter", "filterexact")  # With these, the control is a position.
_STILL_DRIVEN = "MuJoCo gives no torque there, and here the control law does"


class Actuators:
    """The actuators of one model. Joints and actuators are given by their numbers."""

    def __init__(self, model: MjcfModel, ties: dict[int, Tie]) -> None:
        self._model = model
        self._m = model.compiled
        self._ties = ties

    def on(self, joint: int) -> Array:
        """Return the actuators on a joint. Even those switched off add armature and damping."""
        m = self._m
        is_on_joint = np.isin(m.actuator_trntype, _ON_A_JOINT) & (m.actuator_trnid[:, 0] == joint)
        return np.flatnonzero(is_on_joint)

    def reflected(self, joint: int, values: Array) -> float:
        """Return the sum over a joint's actuators of each one's value times its gear squared."""
        actuators = self.on(joint)
        return float(sum(values[actuator] * self._gear(actuator) ** 2 for actuator in actuators))

    def max_torque(self, joint: int) -> float:
        """Return the torque that the joint can give both ways, or infinity if none is stated."""
        if not self._drives(joint) and self._driven_in_group(joint):
            return math.inf  # The limit belongs to the tied joint that has the actuator.
        lower, upper = self._torque_range(joint)
        limit = float(min(-lower, upper))
        return limit if limit > 0 else math.inf

    def servo(self, joint: int) -> Servo | None:
        """Return the position servo of a free joint, if that is all that drives it.

        The bias is offset + by_position * gear * q + by_velocity * gear * qd. So the servo's
        target is the q at which gain * input + bias is zero at rest.
        """
        m = self._m
        drives = self._drives(joint)
        if joint in self._ties or self._driven_in_group(joint) != [joint] or len(drives) != 1:
            return None
        (actuator,) = drives
        dynamics = _keyword(mujoco.mjtDyn, m.actuator_dyntype[actuator])
        if self._force_law(actuator) != _POSITION_SERVO or dynamics not in _DYNAMICS_OF_A_TARGET:
            return None
        gear = self._gear(actuator)
        gain = m.actuator_gainprm[actuator, 0]
        offset, by_position, by_velocity = m.actuator_biasprm[actuator, :3].tolist()
        if gain == 0 or by_position > 0 or by_velocity > 0:
            return None
        inputs = self._input_range(actuator)
        if self._model.is_disabled("clampctrl"):
            inputs = (
                m.actuator_actrange[actuator] if m.actuator_actlimited[actuator] else _UNBOUNDED
            )
        lower, upper = np.sort((gain * inputs + offset) / (-by_position * gear)).tolist()
        return Servo(
            stiffness=-by_position * gear**2,
            damping=abs(by_velocity) * gear**2,
            range=(lower, upper) if math.isfinite(upper - lower) else None,
        )

    def omissions(self) -> Iterator[Omission]:
        """Yield what the model leaves out of the drives, by joint and then by actuator."""
        for joint in range(self._m.njnt):
            names = self._model.joint_names([joint])
            for what, effect in self._joint_omissions(joint):
                yield Omission(what, effect, self._model.joint_place(joint), names)
        for actuator in range(self._m.nactuator):
            names = self._model.joint_names(self._joints_moved_by(actuator))
            for what, effect in self._actuator_omissions(actuator):
                place = self._model.section("actuator")
                is_servo = what == _POSITION_SERVO
                yield Omission(what, effect, place, names, is_position_servo=is_servo)

    def _gear(self, actuator: int) -> float:
        return float(self._m.actuator_gear[self._m.actuator_outadr[actuator], 0])

    def _is_switched_off(self, actuator: int) -> bool:
        """Return whether `actuatorgroupdisable` lists the actuator's group."""
        group = int(self._m.actuator_group[actuator])
        return 0 <= group <= _LAST_GROUP and bool(self._m.opt.disableactuator & (1 << group))

    def _geared(self, joint: int) -> list[int]:
        """Return the actuators on a joint whose gear is not zero."""
        return [actuator for actuator in self.on(joint).tolist() if self._gear(actuator)]

    def _drives(self, joint: int) -> list[int]:
        """Return the actuators that turn a joint."""
        return [actuator for actuator in self._geared(joint) if not self._is_switched_off(actuator)]

    def _free_joint(self, joint: int) -> int:
        """Return the joint whose coordinate a joint's torque acts on."""
        for _ in self._ties:  # Ties may form a cycle, which is refused later.
            if joint in self._ties and self._ties[joint].follows.ratio:
                joint = self._ties[joint].leader
        return joint

    def _driven_in_group(self, joint: int) -> list[int]:
        """Return the joints that have a drive, among a joint and all that are tied to it."""
        groups = defaultdict(list)
        for other in {joint, *self._ties, *(tie.leader for tie in self._ties.values())}:
            if self._drives(other):
                groups[self._free_joint(other)].append(other)
        return groups[self._free_joint(joint)]

    def _torque_range(self, joint: int) -> Array:
        """Return the minimum and maximum torque of a joint's drives together.

        If every actuator on the joint is switched off, it is the range that they would give.
        """
        m = self._m
        drives = self._drives(joint) or self._geared(joint)
        total = np.zeros(2) if drives else _UNBOUNDED
        for actuator in drives:
            total = total + np.sort(self._gear(actuator) * self._force_range(actuator))
        if m.jnt_actfrclimited[joint]:
            total = np.clip(total, *m.jnt_actfrcrange[joint])
        return total

    def _force_range(self, actuator: int) -> Array:
        """Return the minimum and maximum force of an actuator, before its gear."""
        m = self._m
        force = _UNBOUNDED
        if self._force_law(actuator) is None:
            gain = m.actuator_gainprm[actuator, 0]
            force = np.sort(gain * self._input_range(actuator)) if gain else np.zeros(2)
            if m.actuator_biastype[actuator]:
                force = force + m.actuator_biasprm[actuator, 0]
        if m.actuator_forcelimited[actuator]:
            force = np.clip(force, *m.actuator_forcerange[actuator])
        return force

    def _input_range(self, actuator: int) -> Array:
        """Return the range of what the gain multiplies. An integrator's control is its rate."""
        m = self._m
        control = m.actuator_ctrladr[actuator]
        dynamics = _keyword(mujoco.mjtDyn, m.actuator_dyntype[actuator])
        values = _UNBOUNDED
        if m.actuator_ctrllimited[control] and dynamics != "integrator":
            values = m.actuator_ctrlrange[control]
        if m.actuator_actlimited[actuator]:
            values = np.clip(values, *m.actuator_actrange[actuator])
        return values

    def _force_law(self, actuator: int) -> str | None:
        """Return what makes the force depend on more than the input, or None for a motor."""
        m = self._m
        gain = _keyword(mujoco.mjtGain, m.actuator_gaintype[actuator])
        bias = _keyword(mujoco.mjtBias, m.actuator_biastype[actuator])
        if m.actuator_plugin[actuator] >= 0:
            return "the actuator plugin"
        if gain == "affine" and m.actuator_gainprm[actuator, 1:3].any():
            return "the actuator's affine gain (a damper, or gaintype and gainprm)"
        if gain not in ("fixed", "affine"):
            return f"the {gain} actuator's force law (gaintype)"
        if bias not in ("none", "affine"):
            return f"the {bias} actuator's force law (biastype)"
        _, by_position, by_velocity = m.actuator_biasprm[actuator, :3]
        if bias == "affine" and by_position:
            return _POSITION_SERVO
        if bias == "affine" and by_velocity:
            return "the velocity servo (an actuator's kv, or biasprm)"
        return None

    def _actuator_omissions(self, actuator: int) -> Iterator[tuple[str, str]]:
        """Yield the `what` and the `effect` of each omission from one actuator."""
        m = self._m
        if self._is_switched_off(actuator):
            lower, upper = m.actuator_forcerange[actuator]
            if m.actuator_forcelimited[actuator] and not lower <= 0 <= upper:
                what = "the force that a forcerange without 0 draws from a disabled actuator"
                yield what, "here that actuator gives none"
            return
        if m.actuator_trntype[actuator] not in _ON_A_JOINT:
            kind = _keyword(mujoco.mjtTrn, m.actuator_trntype[actuator])
            yield f"the actuator with a {kind} transmission", "its force and its limits are absent"
            return
        if law := self._force_law(actuator):
            yield law, _IDEAL_DRIVE
        elif m.actuator_biastype[actuator] and m.actuator_biasprm[actuator, 0]:
            yield "the actuator's constant bias (biasprm)", "it only shifts the torque limit"
        if m.actuator_dyntype[actuator]:
            kind = _keyword(mujoco.mjtDyn, m.actuator_dyntype[actuator])
            yield f"the actuator's {kind} dynamics (dyntype)", "here the torque has no such lag"
        if delay := m.actuator_delay[actuator]:
            yield f"the actuator's delay of {delay:g} s", "add it to the study's `loop.delay`"

    def _joint_omissions(self, joint: int) -> Iterator[tuple[str, str]]:
        """Yield the `what` and the `effect` of each omission from one joint's drives."""
        driven = self._driven_in_group(joint)
        if not driven and joint not in self._ties:
            yield from self._missing_drive(joint)
        if joint not in driven:
            return
        if self._model.is_disabled("actuation"):
            yield "the flag that disables actuation", _STILL_DRIVEN
        if self._model.is_disabled("clampctrl") and any(map(self._is_clamped, self._drives(joint))):
            yield "the flag that disables clampctrl", "here a motor's ctrlrange is still its limit"
        if len(driven) > 1:
            yield "the sharing of load between tied actuators", "only one joint's limit counts"
        lower, upper = self._torque_range(joint)
        ends = f"from {lower:g} to {upper:g}"
        if lower >= 0 or upper <= 0:
            yield f"the one-way torque range {ends}", "no limit is taken from it"
        elif not math.isclose(-lower, upper):
            limit = min(-lower, upper)
            yield f"the asymmetric torque range {ends}", f"{limit:g} is used both ways"

    def _missing_drive(self, joint: int) -> Iterator[tuple[str, str]]:
        """Yield why MuJoCo does not drive a joint, which the control law does drive here."""
        m = self._m
        tied = [other for other in range(m.njnt) if self._free_joint(other) == joint]
        if any(self._geared(other) for other in tied):
            yield "the switching off of every actuator (actuatorgroupdisable)", _STILL_DRIVEN
        elif m.nactuator or m.jnt_actfrclimited[tied].any():
            # A file with neither says nothing about drives, and gets the warning about missing
            # limits instead.
            yield "the lack of an actuator", _STILL_DRIVEN

    def _is_clamped(self, actuator: int) -> bool:
        """Return whether the actuator is a motor with a range on its control."""
        control = self._m.actuator_ctrladr[actuator]
        return self._force_law(actuator) is None and bool(self._m.actuator_ctrllimited[control])

    def _joints_moved_by(self, actuator: int) -> list[int]:
        m = self._m
        target, other = m.actuator_trnid[actuator].tolist()
        kind = _keyword(mujoco.mjtTrn, m.actuator_trntype[actuator])
        if kind in ("joint", "jointinparent") or (kind == "so3" and other < 0):
            return [target]
        if kind == "tendon":
            return tendon_joints(self._model, target)
        if kind == "body":
            return self._model.joints_between([0, target])
        reference = m.site_bodyid[other] if other >= 0 else 0
        return self._model.joints_between([reference, m.site_bodyid[target]])


def _keyword(enumeration: type, value: int) -> str:
    """Return a constant of MuJoCo's as a file spells it: mjDYN_FILTER is "filter"."""
    _, _, name = enumeration(int(value)).name.partition("_")
    return name.lower()
