"""The painting lab: joint programs in Matrix/C and Python, a spray gun and a canvas."""

from armwright.lab.errors import ProgramError
from armwright.lab.grader import paint
from armwright.lab.painting import Coat, Painting
from armwright.lab.setup import LabSetup, load_setup

__all__ = ["Coat", "LabSetup", "Painting", "ProgramError", "load_setup", "paint"]
