"""Time-varying linear models, the law built on them, and stability margins.

- Models: `arms` linearises an arm along a trajectory into a `model`, whose methods are implemented
  in `time_response`, `discretization`, `lqr` and `induced_gains`.
- The law: `tv_lqr` is the time-varying LQR along a move.
- The analysis of a run: `poses` chooses where to freeze the loop. `stability` judges the frozen
  loops by their eigenvalues and, where those are not enough, by the `impulse_verdict`. `margin`
  finds each joint's margins, with `broken_loop`.
"""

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
