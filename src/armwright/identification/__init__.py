"""Fitting an arm's parameters to its logs, and planning a move that shows them."""

from armwright.identification.excitation import exciting_move
from armwright.identification.fit import Estimate, Fit
from armwright.identification.procedure import identify

__all__ = ["Estimate", "Fit", "exciting_move", "identify"]
