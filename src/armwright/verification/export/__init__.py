"""A study's law as C."""
