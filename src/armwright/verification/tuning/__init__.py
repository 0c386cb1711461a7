"""Searching a study's settings for the design with the largest worst-case margin."""
