"""The plant, the sensors, the sampled loop and batches of it."""

from armwright.simulation.batch import Batch
from armwright.simulation.batch import speed_faults_of as speed_faults_of
from armwright.simulation.deployed import trace_deployed as trace_deployed
from armwright.simulation.faults import FAULT_KINDS as FAULT_KINDS
from armwright.simulation.faults import Fault
from armwright.simulation.integrators import INTEGRATORS as INTEGRATORS
from armwright.simulation.meter import band_of as band_of
from armwright.simulation.meter import travels as travels
from armwright.simulation.metrics import METRICS as METRICS
from armwright.simulation.metrics import OUTSIDE_THE_KERNEL as OUTSIDE_THE_KERNEL
from armwright.simulation.metrics import PLANNED as PLANNED
from armwright.simulation.metrics import Metric as Metric
from armwright.simulation.metrics import usual_metrics as usual_metrics
from armwright.simulation.metrics import why_not as why_not
from armwright.simulation.plant import Dynamics as Dynamics
from armwright.simulation.plant import required_torque as required_torque
from armwright.simulation.results import Run
from armwright.simulation.results import collision_of as collision_of
from armwright.simulation.results import drop_series as drop_series
from armwright.simulation.results import hull_overlaps as hull_overlaps
from armwright.simulation.results import series_size as series_size
from armwright.simulation.results import speed_fault_of as speed_fault_of
from armwright.simulation.sag import why_no_sag as why_no_sag
from armwright.simulation.sensors import MAX_SEED as MAX_SEED
from armwright.simulation.setup import Flexibility, Loop, Plant
from armwright.simulation.setup import Setup as Setup
from armwright.simulation.setup import signature as signature
from armwright.simulation.simulator import Simulator, simulate
from armwright.simulation.simulator import run_together as run_together
from armwright.simulation.simulator import runs_of as runs_of
from armwright.simulation.stepping import ENGINES as ENGINES
from armwright.simulation.stepping import choose_stepping as choose_stepping
from armwright.simulation.stepping import common_stepping as common_stepping
from armwright.simulation.validation import FRICTION_MODELS as FRICTION_MODELS
from armwright.simulation.validation import MAX_RUNS as MAX_RUNS
from armwright.simulation.validation import PAYLOAD_WORDS as PAYLOAD_WORDS
from armwright.simulation.validation import checked as checked

__all__ = ["Batch", "Fault", "Flexibility", "Loop", "Plant", "Run", "Simulator", "simulate"]
