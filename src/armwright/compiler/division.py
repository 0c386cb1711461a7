"""`%` and `//` on traced numbers, with NumPy's results to the last bit and the sign of zero.

Both start from fmod, which is exact. The quotient a / b is not: 1.0 / 0.1 rounds up to 10.
"""

from __future__ import annotations

import numpy as np

from armwright.compiler.expression import select
from armwright.type_aliases import Scalar


def remainder(dividend: Scalar, divisor: Scalar) -> Scalar:
    """Return `dividend % divisor`, which has the divisor's sign."""
    sign = np.copysign(1.0, divisor)
    rest = sign * np.fmod(dividend, divisor)
    # Adding zero turns -0 into 0, so a remainder of zero gets the divisor's sign too.
    return sign * (rest + select(rest < 0, np.abs(divisor), 0.0))


def floor_divide(dividend: Scalar, divisor: Scalar) -> Scalar:
    """Return `dividend // divisor`, the whole number that goes with `remainder`."""
    rest = np.fmod(dividend, divisor)
    toward_zero = (dividend - rest) / divisor
    signs_differ = np.copysign(1.0, divisor) * rest < 0
    nearly_whole = toward_zero - select(signs_differ, 1.0, 0.0)
    whole = np.floor(nearly_whole)
    sign = np.copysign(1.0, dividend) * np.copysign(1.0, divisor)
    rounded = sign * (sign * whole + select(nearly_whole - whole > 0.5, sign, 0.0))
    return select(divisor == 0, dividend * np.copysign(np.inf, divisor), rounded)
