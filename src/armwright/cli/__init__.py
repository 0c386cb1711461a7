"""The command line. Commands import what they need when they run, so that --help is quick."""

from armwright.cli import app_command as app_command
from armwright.cli import commands as commands
from armwright.cli import lab_commands as lab_commands
from armwright.cli import runtime_commands as runtime_commands
from armwright.cli.options import app as app

__all__ = ["main"]


def main() -> None:
    app(prog_name="armwright")
