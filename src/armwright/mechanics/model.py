"""The internals of an `Arm`: its equations, its kernels, its shapes and its payloads."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import NamedTuple

from numpy.typing import ArrayLike

from armwright.description.model import Description
from armwright.files.input_record import InputFiles
from armwright.mechanics import kinematics
from armwright.mechanics.collision import Collider
from armwright.mechanics.evaluation import Evaluator
from armwright.mechanics.inverse_kinematics import Solver, as_float_array, read_targets
from armwright.mechanics.joint_path import IN_SECONDS, JointPath, PathFollower, PathWording
from armwright.mechanics.multibody import Load, Multibody
from armwright.mechanics.tree import Frame, Tree
from armwright.type_aliases import Array, Scalar


class ArmModel(NamedTuple):
    """The internals of an arm, which `model_of(arm)` gives to the rest of Armwright.

    An arm that is made from another, as by `with_payload`, replaces a few of these and shares
    the rest. So it compiles no kernel that the other already has.
    """

    multibody: Multibody
    evaluate: Evaluator
    collider: Collider
    solver_for: Callable[[str | None, bool], Solver]
    """`solver_for(frame, has_rotation)` gives a frame's solver for poses, or for positions."""
    inputs: InputFiles
    """The arm's files, and all that were read with them, such as a study's."""
    loads: tuple[Load, ...] = ()
    masses: tuple[Scalar, ...] = ()
    """The mass of each of the loads."""
    has_traced_joints: bool = False
    """Whether any number in its description is traced."""

    @classmethod
    def of_description(cls, description: Description, inputs: InputFiles) -> ArmModel:
        """Return the model of an arm that carries nothing."""
        multibody = Multibody(description)
        evaluate = Evaluator()
        return cls(
            multibody=multibody,
            evaluate=evaluate,
            collider=Collider(multibody.tree, evaluate),
            solver_for=functools.cache(functools.partial(Solver, multibody.tree)),
            inputs=inputs,
        )

    @property
    def tree(self) -> Tree:
        return self.multibody.tree

    @property
    def is_traced(self) -> bool:
        """Whether it holds part of a program, and so must not be kept in a cache."""
        return self.has_traced_joints or self.multibody.is_traced

    def jacobian(self, frame: Frame, q: Array, in_own_axes: bool = False) -> Array:
        """Return a frame's Jacobian, for one q or a batch."""
        tree = self.multibody.tree
        return self.evaluate(
            ("jacobian", frame, in_own_axes),
            lambda _, q: kinematics.jacobian(tree, q, frame, in_own_axes=in_own_axes),
            (),
            q,
        )

    def follow_path(
        self,
        t: ArrayLike,
        poses: ArrayLike,
        frame: str | None = None,
        *,
        guess: ArrayLike | None,
        velocities: ArrayLike | None = None,
        accelerations: ArrayLike | None = None,
        wording: PathWording = IN_SECONDS,
    ) -> JointPath:
        """Do `Arm.inverse_kinematics_path`, and word any `PathError` to suit the caller."""
        targets, has_rotation, is_batch = read_targets(poses)
        solver = self.solver_for(frame, has_rotation)
        follower = PathFollower(
            solver, functools.partial(self.jacobian, solver.chain.frame), wording
        )
        return follower.follow(
            as_float_array(t).copy(),
            targets if is_batch else targets[None],
            guess=guess,
            velocities=velocities,
            accelerations=accelerations,
        )
