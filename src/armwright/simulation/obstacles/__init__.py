"""Obstacles in a run: what is watched when, in the compiled loop and on a run's record."""
