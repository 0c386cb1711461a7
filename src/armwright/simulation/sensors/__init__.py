"""Sensors: from the true state of the joints to what the law sees. They combine in a chain."""
