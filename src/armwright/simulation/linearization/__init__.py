"""The simulated loop held at poses of its move: its linear models, and its answer to a knock."""
