"""What a control law is given, and what it must provide. Built-in laws use nothing more."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, NamedTuple, Protocol, Self  # noqa: TID251  (Laws choose their own types.)

import numpy as np
from numpy.typing import ArrayLike

from armwright.mechanics import Arm
from armwright.motion import Job, Move, Reference
from armwright.parsing import units
from armwright.settings.parameter import Parameter, declare
from armwright.settings.payload import spread_payload
from armwright.tuples import WithExtraField
from armwright.type_aliases import Array, Scalar

PAYLOAD_WORDS = ("known", "identify")
"""What a controller's payload may be, besides a mass."""


@dataclass(frozen=True)
class Context:
    """What a law knows before the run. It is the first argument of the law's `__init__`.

    Attributes:
        arm: The law's model, which the true arm may differ from. If the payload is "known" or
            identified, this same object follows it during the run. It starts with no part.
        period: The time from one tick to the next, in s.
        delay: The time from a tick until its torque is applied, in s.
        move: The move or the job that the law is to follow, already planned.

    Example:
        Make one yourself to look at a law outside a simulation.

        >>> import armwright as aw
        >>> from armwright.controllers import Context
        >>> arm = aw.load_arm("two-link")
        >>> move = aw.Move([0.0, 0.5], [1.0, 1.0], duration=1.0).planned(arm)
        >>> context = Context(arm, period=0.001, delay=0.0, move=move)
        >>> aw.PD(context, omega=30).gains()["kp"].round(1)
        array([675.6,  54. ])
    """

    arm: Arm
    period: float
    delay: float
    move: Move | Job


class _JointMeasurement(NamedTuple):
    t: Scalar
    q: Array
    qd: Array
    torque: Array


class Measured(WithExtraField, _JointMeasurement):
    """What the sensors give a law at one tick. It unpacks into `t`, `q`, `qd` and `torque`.

    Attributes:
        t: The time from the start of the run, in s.
        q: The joint positions in rad, of shape (n,), with any noise and encoder quantisation.
        qd: The joint velocities in rad/s, of shape (n,), after any velocity filter.
        torque: The torque that was applied over the last tick, in N m, of shape (n,).
        wrench: What the force sensor reads, of shape (6,): the force in N that the world exerts on
            the tool, and then the torque in N m about the tool's origin. Both are along the
            world's axes, as the rows of `Arm.jacobian` are. It is zero if nothing touches the tool.

    Example:
        >>> import numpy as np
        >>> from armwright.controllers import Measured
        >>> measured = Measured(t=0.0, q=np.array([0.0, 0.5]), qd=np.zeros(2), torque=np.zeros(2))
        >>> t, q, qd, torque = measured
        >>> q
        array([0. , 0.5])
    """

    _extra_field = "wrench"
    wrench: Array = np.broadcast_to(0.0, 6)

    def __new__(
        cls, t: Scalar, q: Array, qd: Array, torque: Array, *, wrench: Array | None = None
    ) -> Self:
        measured = super().__new__(cls, t, q, qd, torque)
        if wrench is not None:
            vars(measured)["wrench"] = wrench
        return measured


class Law(Protocol):
    """The interface of a control law. Your class needs these methods, and no base class.

    Armwright makes the law as `YourLaw(context, **settings)`, with a `Context`. It then runs the
    law once on symbols, and compiles what the law did into the loop.

    All that the law remembers from tick to tick belongs in its state: numbers and arrays, in
    lists, tuples or dicts. A law that breaks this rule, or that can't be traced, is called from
    Python, which is correct but slow.

    A law gives torques, unless its class says `output = "position"` or `output = "velocity"`. Its
    commands then go to the joints' drives, each of which must take that kind.

    To have its settings checked, a class may declare them in `SETTINGS`: see `PerJoint`.

    Example:
        >>> import armwright as aw
        >>> class Spring:
        ...     def __init__(self, context, stiffness):
        ...         self.arm = context.arm
        ...         self.stiffness = stiffness
        ...     def initial_state(self, measured):
        ...         return None
        ...     def step(self, state, measured, reference):
        ...         torque = self.stiffness * (reference.q - measured.q) - 5 * measured.qd
        ...         return torque + self.arm.gravity_torque(measured.q), state
        >>> move = aw.Move([0.0, 0.5], [1.0, 1.0], duration=1.0, settle=0.5)
        >>> controller = aw.Controller(Spring, {"stiffness": 200})
        >>> run = aw.simulate(aw.load_arm("two-link"), move, controller)
        >>> run.compiled, run.q[-1].round(1)
        (True, array([1., 1.]))
    """

    def initial_state(self, measured: Measured) -> Any:
        """Return the state for the first tick.

        Args:
            measured: The first measurement.

        Returns:
            The state, whose shape must stay the same from tick to tick. It may be None.
        """
        ...

    def step(self, state: Any, measured: Measured, reference: Reference) -> tuple[Array, Any]:
        """Compute one tick's torque, or the command that the law's `output` names.

        Args:
            state: What `initial_state` or the last `step` returned.
            measured: What the sensors give at this tick.
            reference: What the move asks for at this tick.

        Returns:
            The torque to demand in N m, of shape (n,), and the state for the next tick. The
            torque is then delayed, and clipped at the arm's limits. A position is in rad and a
            velocity in rad/s, and they are delayed on their way to the drives.
        """
        ...


@dataclass(frozen=True, eq=False)
class Controller:
    """A law's class with its settings, and how the law's model is made from the arm.

    Args:
        law: The class, such as `PD`, `FeedforwardPID`, `Setpoint` or your own `Law`. Its `output`
            says whether it gives torques, positions or velocities.
        settings: The arguments of the law's `__init__` after the context, by name, in SI.
        payload: The mass that the law's model carries at the tool, in kg. Or "known" for the true
            one, or "identify" for an estimate that is updated on every tick. A dict with the keys
            "mass", "com" and "inertia" gives this, `payload_com` and `payload_inertia` at once.
        armature: Whether the law's model includes the rotors' inertia.
        observer: The bandwidth of a disturbance observer in rad/s, for all joints or for each.
            Its estimate is added to the law's torque. With None there is no observer.
        payload_com: The centre of that mass in the tool's frame, in m, of shape (3,).
        payload_inertia: Its inertia about that centre in kg m², as `Arm.with_payload` takes it.
        collision_threshold: The `torque_residual` in N m from which a collision counts as detected,
            for all joints or for each. The metric `detection_time` needs it.

    Example:
        >>> import armwright as aw
        >>> controller = aw.Controller(aw.ComputedTorque, {"omega": 30}, payload="known")
        >>> move = aw.Move([0.0, 0.5], [1.0, 1.0], duration=1.0, settle=0.5)
        >>> arm = aw.load_arm("two-link")
        >>> run = aw.simulate(arm, move, controller, plant=aw.Plant(payload=0.3))
        >>> run.q[-1].round(2)
        array([1., 1.])
    """

    law: type[Law]
    settings: Mapping[str, Any] = field(default_factory=dict)
    payload: float | str = field(
        default=0.0,
        metadata=declare(Parameter(unit=units.MASS, choices=PAYLOAD_WORDS, is_in_model=True)),
    )
    armature: bool = True
    observer: Scalar | None = field(
        default=None,
        metadata=declare(
            Parameter(
                unit=units.FREQUENCY, per_joint=True, sign="positive", spelling="observer.bandwidth"
            )
        ),
    )

    _: KW_ONLY
    payload_com: ArrayLike | None = None
    payload_inertia: ArrayLike | None = None
    collision_threshold: Scalar | None = field(
        default=None, metadata=declare(Parameter(unit="torque", per_joint=True, sign="positive"))
    )

    def __post_init__(self) -> None:
        spread_payload(self, self.payload, "controller.payload")

    @property
    def identifies(self) -> bool:
        """Whether the payload in the law's model is estimated during the run."""
        return isinstance(self.payload, str) and self.payload == "identify"
