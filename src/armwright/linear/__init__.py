"""Time-varying linear models, the law built on them, and stability margins."""

from armwright.linear.arms import linearize, nonlinear_response
from armwright.linear.broken_loop import LoopMargins, loop_margins
from armwright.linear.lqr import Design
from armwright.linear.margin import Margins, margins
from armwright.linear.model import Model, load_model
from armwright.linear.response import Response
from armwright.linear.snapshot import Snapshot
from armwright.linear.tv_lqr import TimeVaryingLQR

__all__ = [
    "Design",
    "LoopMargins",
    "Margins",
    "Model",
    "Response",
    "Snapshot",
    "TimeVaryingLQR",
    "linearize",
    "load_model",
    "loop_margins",
    "margins",
    "nonlinear_response",
]
