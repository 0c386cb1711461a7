"""The painting lab: joint programs in Matrix/C and Python, a spray gun and a canvas.

1. `grader` reads a program and its `setup`, and starts a `session`.
2. The session runs the program in a separate `process`. There the program's calls, from `matrix_c`
   or from Python's `program`, go to the `robot`, which moves the `joints` one tick at a time.
3. The session receives a `record` of the ticks, and `spray` paints them on the `canvas`.
4. The result is a `painting`, which has `scores` and is judged if it is one of the `exercises`.
"""

from armwright.lab.errors import ProgramError
from armwright.lab.grader import paint
from armwright.lab.painting import Coat, Painting
from armwright.lab.setup import LabSetup, load_setup

__all__ = ["Coat", "LabSetup", "Painting", "ProgramError", "load_setup", "paint"]
