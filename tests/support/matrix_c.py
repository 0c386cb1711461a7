from pathlib import Path

from armwright.lab import load_setup
from armwright.lab.program_runner import prepare_program
from armwright.lab.robot import Robot

ROBOTS = []


def printed(text):
    """What a program prints up to the end of main, run in this process."""
    ROBOTS[:] = ROBOTS or [Robot(load_setup())]
    ROBOTS[0]._queue.clear(), ROBOTS[0]._callbacks.clear()
    texts = []
    prepare_program(text, Path("program.mc"), ROBOTS[0], texts.append).run()
    return "".join(texts)


def in_main(body):
    return f"int main() {{\n{body}\n}}"
