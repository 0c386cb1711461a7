"""The runtime on the real clock."""
