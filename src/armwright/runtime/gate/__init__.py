"""The readiness gate."""
