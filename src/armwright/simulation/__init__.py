"""The closed loop, built from parts, and batches of it."""

from armwright.simulation.batch import Batch
from armwright.simulation.drives.context import DriveContext
from armwright.simulation.faults import Fault
from armwright.simulation.loop import Loop
from armwright.simulation.metrics.context import MetricContext
from armwright.simulation.metrics.metric import Metric
from armwright.simulation.plant import ExternalForce, Flexibility, Plant
from armwright.simulation.results import Run
from armwright.simulation.sample import Interval, Sample
from armwright.simulation.simulator import Simulator, simulate
from armwright.simulation.step_result import StepResult
from armwright.simulation.timeline import JobStep
from armwright.simulation.trace import Trace

__all__ = [
    "Batch",
    "DriveContext",
    "ExternalForce",
    "Fault",
    "Flexibility",
    "Interval",
    "JobStep",
    "Loop",
    "Metric",
    "MetricContext",
    "Plant",
    "Run",
    "Sample",
    "Simulator",
    "StepResult",
    "Trace",
    "simulate",
]
