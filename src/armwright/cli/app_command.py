"""The command that starts the browser app."""

from __future__ import annotations

import contextlib
import sys
import threading
import webbrowser
from pathlib import Path
from typing import Annotated

import typer

from armwright.cli.options import app
from armwright.cli.output import say


@app.command("app")
def browser_app(
    port: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, max=65535, help="Default: 8642, or a free one."),
    ] = None,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Only print the address.")
    ] = False,
) -> None:
    """Open the app in a browser, with this folder for its files. Ctrl-C ends it."""
    from armwright.app.server import serve

    def announce(address: str) -> None:
        say(f"Armwright is at {address}\nIts files are in {Path.cwd()}. Ctrl-C ends it.")
        sys.stdout.flush()
        if not no_browser:
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()

    with contextlib.suppress(KeyboardInterrupt):
        serve(Path.cwd(), port, announce)
