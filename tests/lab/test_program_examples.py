"""The calls work only inside a program, so as doctests their examples only define functions.

Here all those functions run, in one real program.
"""

import doctest
import inspect

from armwright.lab import paint, program

# Each example gets names of its own, as if a student had copied it alone.
RUNNER = """
from armwright.lab import program

on_tick, time = program.on_tick, program.time
made = set()  # Pairs of an example and a call that it has made.

def noting(call):
    def noted(*arguments, **keywords):
        made.add((example, call.__name__))
        return call(*arguments, **keywords)
    return noted

for name in EXAMPLES:
    setattr(program, name, noting(getattr(program, name)))

controls = {}

@on_tick
def call_controls():
    global example
    if time() > 1:  # Velocities can't be set until the queued move is over.
        for example, control in controls.items():
            control()
    if time() >= 2:
        print("Not made:", [name for name in EXAMPLES if (name, name) not in made])

for example, source in EXAMPLES.items():
    names = {}
    exec(source, names)
    if "main" in names:
        names["main"]()
    else:
        controls[example] = names["control"]
"""


def example_of(call):
    parts = doctest.DocTestParser().get_examples(inspect.getdoc(call))
    return "".join(part.source for part in parts)


def test_each_calls_example_runs_in_a_program_and_makes_that_call(write):
    exported = {name: getattr(program, name) for name in program.__all__}
    examples = {name: example_of(value) for name, value in exported.items() if callable(value)}
    painting = paint(write("examples.py", f"EXAMPLES = {examples!r}\n{RUNNER}"))
    assert painting.error is None and painting.finished
    assert painting.output.endswith("Not made: []\n")
