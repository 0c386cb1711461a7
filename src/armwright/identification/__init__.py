"""Fitting an arm's parameters to its logs, and planning a move that shows them.

`procedure` runs the steps. `parameters` defines the unknowns, in which the torque is linear. `logs`
turns each log into filtered equations, `least_squares` solves them, and `fit` holds the result.
`excitation` plans the move to record.
"""

from armwright.identification.excitation import exciting_move
from armwright.identification.fit import Estimate, Fit
from armwright.identification.procedure import identify

__all__ = ["Estimate", "Fit", "exciting_move", "identify"]
