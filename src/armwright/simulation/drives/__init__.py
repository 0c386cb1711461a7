"""Drives: from one joint's command to the torque that is asked of its motor, and that motor."""
