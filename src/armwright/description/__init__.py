"""Arm files to one frozen description and back, and the bundled arms.

`reader` picks the reader for a file's kind, which returns a draft: a `Description` that is not yet
ordered or checked. An arm file may amend a draft, and `assembly` finishes it. `conversion` writes a
description as URDF or MJCF.
"""

from armwright.description.reader import bundled_arms

__all__ = ["bundled_arms"]
