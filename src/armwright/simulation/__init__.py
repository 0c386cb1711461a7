"""The plant, the sensors, the sampled loop and batches of it."""

from armwright.simulation.faults import FAULT_KINDS as FAULT_KINDS
from armwright.simulation.faults import Fault
from armwright.simulation.faults import reference_fault as reference_fault
from armwright.simulation.integrators import INTEGRATORS as INTEGRATORS
from armwright.simulation.metrics import METRICS as METRICS
from armwright.simulation.metrics import PLANNED as PLANNED
from armwright.simulation.plant import Dynamics as Dynamics
from armwright.simulation.results import Batch, Run
from armwright.simulation.setup import Loop, Plant
from armwright.simulation.setup import Setup as Setup
from armwright.simulation.simulator import Simulator, simulate
from armwright.simulation.simulator import run_together as run_together
from armwright.simulation.stepping import choose_stepping as choose_stepping
from armwright.simulation.validation import checked as checked

__all__ = ["Batch", "Fault", "Loop", "Plant", "Run", "Simulator", "simulate"]
