"""Drivers: the one way from the supervisor to an arm, simulated or real."""
