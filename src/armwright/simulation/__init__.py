"""The plant, the sensors, the sampled loop and batches of it."""

from armwright.simulation.batch import Batch
from armwright.simulation.faults import Fault
from armwright.simulation.results import Run
from armwright.simulation.setup import Flexibility, Loop, Plant
from armwright.simulation.simulator import Simulator, simulate

__all__ = ["Batch", "Fault", "Flexibility", "Loop", "Plant", "Run", "Simulator", "simulate"]
