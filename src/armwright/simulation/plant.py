"""The parameters of the true arm."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field

from numpy.typing import ArrayLike

from armwright.parsing import units
from armwright.settings.parameter import Parameter, declare
from armwright.settings.payload import spread_payload
from armwright.type_aliases import JointValues


@dataclass(frozen=True, eq=False)
class Flexibility:
    """A spring and a damper between each motor and its link.

    They are sized so that each joint, taken alone and unloaded halfway through the move, has the
    given resonance and damping. The motor's inertia is the joint's armature, and friction acts on
    the motor.

    Args:
        resonance: The natural frequency in rad/s, for all joints or for each.
        damping_ratio: The damping ratio of that resonance, for all joints or for each.
        encoder_side: Where the encoders are, "motor" or "link". Errors are always judged on the
            link.

    Example:
        >>> from armwright import Flexibility, Plant
        >>> plant = Plant(armature=0.05, flexibility=Flexibility(resonance=250.0))
        >>> plant.flexibility.encoder_side
        'motor'
    """

    resonance: JointValues = field(
        metadata=declare(
            Parameter(unit=units.FREQUENCY, per_joint=True, sign="positive", hardest_at="greatest")
        )
    )
    damping_ratio: JointValues = field(
        default=0.02,
        metadata=declare(Parameter(unit=units.NUMBER, per_joint=True, hardest_at="greatest")),
    )
    encoder_side: str = field(
        default="motor", metadata=declare(Parameter(choices=("motor", "link")))
    )
    _: KW_ONLY


@dataclass(frozen=True, eq=False)
class ExternalForce:
    """A force and a torque with which the world pushes on the arm for a while.

    Args:
        force: The force in N along the world's axes, of shape (3,).
        torque: The torque in N m about the world's axes, of shape (3,).
        frame: The frame at whose origin it acts: one of the arm's `frame_names`, or the joint that
            moves one. The default is the tool.
        start: When it begins, in s from the start of the run.
        end: When it ends, in s. By default it lasts to the end of the run.

    Example:
        >>> import armwright as aw
        >>> push = aw.ExternalForce([20.0, 0.0, 0.0], start=0.2)
        >>> move = aw.Move([0.3, 1.2], [0.3, 1.2], duration=0.1, settle=2.0)
        >>> spring = aw.Controller(aw.Impedance, {"stiffness": {"linear": 1000.0}})
        >>> plant = aw.Plant(friction_scale=0.0, forces=[push])
        >>> run = aw.simulate(aw.load_arm("two-link"), move, spring, plant=plant)
        >>> float(run.metrics["tool_final_error"].round(4))
        0.02
    """

    force: ArrayLike = (0.0, 0.0, 0.0)
    _: KW_ONLY
    torque: ArrayLike = (0.0, 0.0, 0.0)
    frame: str | None = None
    start: float = 0.0
    end: float | None = None


@dataclass(frozen=True, eq=False)
class Plant:
    """How the true arm differs from its description. It always clips torque at the limits.

    Args:
        payload: The mass that it carries at the tool, in kg. A dict with the keys "mass", "com"
            and "inertia" gives this, `payload_com` and `payload_inertia` at once.
        friction_scale: Its Coulomb and viscous friction, as a multiple of the described ones,
            for all joints or for each.
        mass_scale: Its links' masses and inertias, as a multiple of the described ones, for all
            joints or for the link that each moves.
        friction_model: "smooth" (tanh), or "stick-slip", which holds a joint still while the
            torque on it is below the friction level.
        armature: The motors' inertia at the joints, in kg m^2 or kg, for all joints or for each.
            It replaces the arm's own, in the law's model too.
        flexibility: A spring between each motor and its link. Without one the gears are rigid.
        joints: Keys of an arm file that hold for the true arm alone, by joint, in SI. They are
            nested, as in `{"elbow": {"gear": {"backlash": 1e-3}}}`, or dotted.
        payload_com: The payload's centre of mass in the tool's frame, in m, of shape (3,).
        payload_inertia: Its inertia about that centre in kg m², as `Arm.with_payload` takes it.
        forces: What pushes on the arm from outside. Each is an `ExternalForce`.

    Example:
        >>> from armwright import Plant
        >>> worn = Plant(payload=0.5, friction_scale=2.0)
        >>> worn.friction_model
        'smooth'
        >>> Plant(payload={"mass": 0.5, "com": [0.0, 0.0, 0.1]}, mass_scale=[1.0, 1.2]).payload
        0.5
    """

    payload: float = field(
        default=0.0, metadata=declare(Parameter(unit=units.MASS, hardest_at="least"))
    )
    friction_scale: JointValues = field(
        default=1.0,
        metadata=declare(
            Parameter(unit=units.NUMBER, may_be_per_joint=True, hardest_at="greatest")
        ),
    )
    mass_scale: JointValues = field(
        default=1.0,
        metadata=declare(
            Parameter(
                unit=units.NUMBER,
                may_be_per_joint=True,
                sign="positive",
                off_at=1.0,
                hardest_at="least",
            )
        ),
    )
    friction_model: str = field(
        default="smooth", metadata=declare(Parameter(choices=("smooth", "stick-slip")))
    )
    armature: JointValues | None = field(
        default=None,
        metadata=declare(
            Parameter(
                unit="inertia",
                per_joint=True,
                arm_default=lambda arm: arm.armature,
                hardest_at="least",
                is_in_model=True,
            )
        ),
    )
    flexibility: Flexibility | None = field(
        default=None, metadata=declare(Parameter(section=Flexibility))
    )
    _: KW_ONLY
    joints: Mapping[str, object] = field(default_factory=dict)
    payload_com: ArrayLike | None = None
    payload_inertia: ArrayLike | None = None
    forces: Sequence[ExternalForce] = ()

    def __post_init__(self) -> None:
        spread_payload(self, self.payload, "plant.payload")
