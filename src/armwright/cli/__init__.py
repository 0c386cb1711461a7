"""The command line. Commands import what they need when they run, so that --help is quick."""

from armwright.cli.entry_point import main

__all__ = ["main"]
