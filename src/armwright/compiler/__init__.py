"""Traced functions to native code. Knows nothing of robots.

Internal: the other packages build on these names, and users need none of them.
"""

from armwright.compiler.arrays import Array as Array
from armwright.compiler.arrays import is_traced as is_traced
from armwright.compiler.arrays import solve_positive as solve_positive
from armwright.compiler.arrays import traced as traced
from armwright.compiler.c_source import CWriter as CWriter
from armwright.compiler.derivatives import depends_on as depends_on
from armwright.compiler.derivatives import is_smooth as is_smooth
from armwright.compiler.derivatives import jacobian as jacobian
from armwright.compiler.flat import FlatKernel as FlatKernel
from armwright.compiler.host import cores as cores
from armwright.compiler.kernel import WIDTHS as WIDTHS
from armwright.compiler.kernel import Kernel as Kernel
from armwright.compiler.kernel import native_lanes as native_lanes
from armwright.compiler.kernel import run_all as run_all
from armwright.compiler.nests import flatten as flatten
from armwright.compiler.nests import layout as layout
from armwright.compiler.nests import refill as refill
from armwright.compiler.program import Program as Program
from armwright.compiler.program import lookup as lookup
from armwright.compiler.symbol import TraceError as TraceError

__all__: list[str] = []
