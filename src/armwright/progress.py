"""How long work tells its caller how far it has got."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""A function that is told the name of a stage, how much of its work is done, and the total."""

WAITING = "waiting for a worker"
"""The stage in which a cluster has no worker yet."""
