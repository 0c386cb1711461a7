"""The command line. Commands import what they need when they run, so that --help is quick."""

from armwright.cli.commands import app

__all__ = ["main"]


def main() -> None:
    app(prog_name="armwright")
