"""The commands with their arguments and flags, and the app's addresses."""

import re
import signal
import subprocess
import sys
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

import typer

ROUTES = ("/", "/paint", "/verify", "/drive", "/canvas.png", "/report/page.html")


def describe_commands(app):
    """Return an entry for each command, each of its flags, and each argument by position."""
    program = typer.main.get_command(app)
    commands = {f"armwright {name}": command for name, command in program.commands.items()}
    entries = {}
    for name, command in ({"armwright": program} | commands).items():
        entries[name] = {}
        position = 0
        for parameter in command.params:
            entry = {
                "required": parameter.required,
                "default": parameter.default,
                "takes_a_value": not getattr(parameter, "is_flag", False),
                "repeats": parameter.multiple or parameter.nargs == -1,
            }
            if parameter.param_type_name == "argument":
                position += 1
                entries[f"{name}, argument {position}"] = entry
            else:
                for flag in (*parameter.opts, *parameter.secondary_opts):
                    entries[f"{name}, {flag}"] = entry
    for flag in program.context_settings.get("help_option_names", ["--help"]):
        entries[f"armwright, {flag}"] = {}
    return entries


def broken_commands(recorded, current):
    """Return a sentence for each change that breaks a command line that once worked."""
    problems = []
    for name, old in recorded.items():
        new = current.get(name)
        if new is None:
            problems.append(f"{name}: it was removed or renamed")
        elif old:
            problems += [f"{name}: {change}" for change in _changes(old, new)]
    for name, new in current.items():
        command = name.partition(",")[0]
        if name not in recorded and command in recorded and new.get("required"):
            problems.append(f"{name}: it is new, and required")
    return problems


def _changes(old, new):
    if new["required"] and not old["required"]:
        yield "it is now required"
    elif not old["required"] and old["default"] != new["default"]:
        yield f"its default changed from {old['default']!r} to {new['default']!r}"
    if old["takes_a_value"] != new["takes_a_value"]:
        yield "it now takes a value" if new["takes_a_value"] else "it no longer takes a value"
    if old["repeats"] and not new["repeats"]:
        yield "it can no longer be given several times"


def describe_routes(routes):
    """Start the app in this folder, and return what it answers at each address."""
    Path("page.html").write_text("<p>A report.</p>", "utf-8")
    command = [sys.executable, "-m", "armwright", "app", "--no-browser", "--port", "0"]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as app:
        try:
            address = urllib.parse.urlsplit(re.search(r"http\S+", app.stdout.readline())[0])
            return {route: _answer(opener, address._replace(path=route)) for route in routes}
        finally:
            app.send_signal(signal.SIGINT)


def _answer(opener, address):
    try:
        with opener.open(address.geturl(), timeout=120) as response:
            response.read()
            return response.headers.get_content_type()
    except urllib.error.HTTPError as error:
        return f"error {error.code}"
