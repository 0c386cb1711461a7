"""A model that MuJoCo compiled, with the names and the lines that its file gave its parts."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any  # noqa: TID251  (MuJoCo has no types.)

import mujoco
import numpy as np

from armwright.errors import Place
from armwright.parsing.xml_file import Element


class MjcfModel:
    """A compiled model, whose bodies and joints are given by their numbers.

    Attributes:
        compiled: MuJoCo's `MjModel`, which the readers call `m` as MuJoCo's manual does.
        root: The root element of the main file.
        bodies: The name of each body.
        joints: The name of each joint.
    """

    def __init__(self, compiled: Any, root: Element) -> None:
        self.compiled = compiled
        self.root = root
        self.bodies = [compiled.body(i).name for i in range(compiled.nbody)]
        self.joints = [compiled.joint(i).name or f"(joint {i})" for i in range(compiled.njnt)]
        self._places = {
            (element.tag, element.attributes.get("name")): element.place
            for element in root.descendants()
        }

    def place(self, tag: str, name: str) -> Place:
        """Return the place of a named element, with no line if another file holds it."""
        return self._places.get((tag, name), Place(self.root.place.file, None, f"{tag} '{name}'"))

    def section(self, tag: str) -> Place:
        """Return the place of a section such as <option>, or the root's if another file has it."""
        return self._places.get((tag, None), self.root.place)

    def joint_place(self, joint: int) -> Place:
        return self.place("joint", self.joints[joint])

    def joint_names(self, joints: Iterable[int]) -> tuple[str, ...]:
        return tuple(self.joints[joint] for joint in joints)

    def is_disabled(self, flag: str) -> bool:
        """Return whether a <flag> is off, by itself or because `constraint` is."""
        bits = int(getattr(mujoco.mjtDisableBit, f"mjDSBL_{flag.upper()}"))
        if flag in ("equality", "frictionloss", "limit", "contact"):
            bits |= int(mujoco.mjtDisableBit.mjDSBL_CONSTRAINT)
        return bool(self.compiled.opt.disableflags & bits)

    def is_enabled(self, flag: str) -> bool:
        """Return whether a <flag> that is off by default is on."""
        bit = int(getattr(mujoco.mjtEnableBit, f"mjENBL_{flag.upper()}"))
        return bool(self.compiled.opt.enableflags & bit)

    @property
    def has_passive_forces(self) -> bool:
        """Whether `gravcomp` and fluids act. They don't if springs and dampers are both off."""
        return not (self.is_disabled("spring") and self.is_disabled("damper"))

    @property
    def has_gravity_compensation(self) -> bool:
        """Whether `gravcomp` acts. A negative one does so only if some body has a positive one."""
        return self.has_passive_forces and bool((self.compiled.body_gravcomp > 0).any())

    def _chain(self, body: int) -> set[int]:
        """Return a body and its ancestors, excluding the world."""
        bodies = set()
        while body:
            bodies.add(int(body))
            body = self.compiled.body_parentid[body]
        return bodies

    def joints_between(self, bodies: Iterable[int]) -> list[int]:
        """Return the joints that move some of these bodies and not all. The world is body 0."""
        chains = [self._chain(body) for body in bodies]
        if not chains:
            return []
        between = set.union(*chains) - set.intersection(*chains)
        return np.flatnonzero(np.isin(self.compiled.jnt_bodyid, list(between))).tolist()
