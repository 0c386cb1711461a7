"""The function that the `armwright` command runs."""

# Importing these modules adds their commands to the program, in the order that --help lists.
from armwright.cli import app_command, commands, lab_commands, runtime_commands, size_command  # noqa: F401
from armwright.cli.options import app


def main() -> None:
    """Run the command that `sys.argv` names.

    Raises:
        SystemExit: Always. The status is 0 for a pass, 1 if a requirement failed, 2 for bad input,
            and 3 for a crash or a lack of memory.

    Example:
        >>> import contextlib
        >>> from unittest import mock
        >>> from armwright.cli import main
        >>> with mock.patch("sys.argv", ["armwright", "--help"]), contextlib.suppress(SystemExit):
        ...     main()
        Usage: armwright [OPTIONS] COMMAND [ARGS]...
        ...
    """
    app(prog_name="armwright")
