"""The simulated loop frozen at poses of its move: its linear models, and its impulse response."""
