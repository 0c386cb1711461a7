"""What a metric's class says of itself, in the form that requirements and reports use."""

from __future__ import annotations

import inspect
from dataclasses import dataclass

_QUANTITIES = {
    "position": "position",
    "velocity": "velocity",
    "acceleration": "acceleration",
    "torque": "torque",
    "fraction": "share",
    "s": "time",
    "m": "length",
}
"""The units that requirements and reports know more about than their spelling."""


@dataclass(frozen=True)
class MetricDefinition:
    """One metric.

    Attributes:
        quantity: "time", "share", "length" or the like, or a word such as "position" that depends
            on the joint's type. It is "other" if only the `unit` is known.
        meaning: One line that describes it.
        is_lower_bound: Whether a requirement asks for at least its limit.
        per_joint: Whether it has a value for each joint.
        unit: The unit as its class gives it.
        implementation: The class that computes it. A margin has none.
        is_custom: Whether a user has named that class, so that it is called with care.
        does_not_apply: Why the run at hand can't have a user's metric, if it can't.
    """

    quantity: str
    meaning: str
    is_lower_bound: bool = False
    per_joint: bool = True
    unit: str = ""
    implementation: type | None = None
    is_custom: bool = False
    does_not_apply: str | None = None

    @classmethod
    def of(cls, implementation: type) -> MetricDefinition:
        """Return the definition that a class's attributes and its docstring give."""
        unit = implementation.unit  # type: ignore[attr-defined]
        docstring = inspect.cleandoc(implementation.__doc__ or implementation.__name__)
        first_paragraph, _, _ = docstring.partition("\n\n")
        return cls(
            quantity=_QUANTITIES.get(unit, "other"),
            meaning=" ".join(first_paragraph.split()).removesuffix("."),
            is_lower_bound=getattr(implementation, "at_least", False),
            per_joint=getattr(implementation, "per_joint", True),
            unit=unit,
            implementation=implementation,
        )

    @property
    def depends_on_the_joint(self) -> bool:
        """Whether its unit is one for a revolute joint, and another for a prismatic one."""
        return self.quantity in ("position", "velocity", "acceleration", "torque")

    @property
    def needs_run(self) -> bool:
        """Whether it has no value if a fault stops the run."""
        return getattr(self.implementation, "needs_run", True)

    @property
    def spans_the_job(self) -> bool:
        """Whether a job's value comes from the whole run, and is not just its worst step's."""
        if self.is_custom:
            return not getattr(self.implementation, "each_step", False)
        return getattr(self.implementation, "spans_the_job", False)

    @property
    def needs_trace(self) -> bool:
        """Whether it is computed from a whole trace, and so outside the compiled loop."""
        return hasattr(self.implementation, "from_trace")
