"""`%` and `//` on traced numbers, with NumPy's results to the last bit and the sign of zero.

Both start from fmod, which is exact. The quotient a / b is not: 1.0 / 0.1 rounds up to 10.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from armwright.compiler.symbol import select


def remainder(a: Any, b: Any) -> Any:
    sign = np.copysign(1.0, b)
    rest = sign * np.fmod(a, b)
    # Adding zero turns -0 into 0, so a remainder of zero gets the divisor's sign too.
    return sign * (rest + select(rest < 0, abs(b), 0.0))


def floor_divide(a: Any, b: Any) -> Any:
    rest = np.fmod(a, b)
    nearly_whole = (a - rest) / b - select(np.copysign(1.0, b) * rest < 0, 1.0, 0.0)
    whole = np.floor(nearly_whole)
    sign = np.copysign(1.0, a) * np.copysign(1.0, b)
    rounded = sign * (sign * whole + select(nearly_whole - whole > 0.5, sign, 0.0))
    return select(b == 0, a * np.copysign(np.inf, b), rounded)
