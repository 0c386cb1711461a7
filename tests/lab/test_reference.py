import re

import numpy as np
import pytest
from support.matrix_c import in_main, printed

from armwright.lab import paint, program
from armwright.lab.matrix_c import library, matrices
from armwright.lab.reference import SECTIONS


def entries_in(language):
    return [x for section in SECTIONS if section.language == language for x in section.entries]


def test_the_reference_lists_the_whole_library_and_nothing_else():
    entries = entries_in("Matrix/C")
    forms = " ".join(entry.form for entry in entries)
    words = set(re.findall(r"\w+", " ".join(f"{x.form} {x.meaning}" for x in entries)))
    assert set(re.findall(r"(\w\w+)\(", forms)) == set(library.FUNCTIONS)
    assert set(library.CONSTANTS) | set(program.__all__) <= words
    for operator in matrices.OPERATORS:
        assert f"A {operator} " in forms


@pytest.mark.parametrize("entry", [x for x in entries_in("Matrix/C") if x.result], ids=str)
def test_an_example_in_matrix_c_has_the_result_that_it_states(entry):
    def value_of(expression):
        output = printed(in_main(f'printf("%.9g", 1.0 * ({expression}));'))
        return np.loadtxt(output.splitlines(), ndmin=2)

    assert value_of(entry.example) == pytest.approx(value_of(entry.result), abs=1e-4)


def test_the_examples_in_matrix_c_run_on_the_labs_arm(write):
    lines = [f"{entry.example};" for entry in entries_in("Matrix/C")]
    painting = paint(write("a.mc", "void control() {}\n" + in_main("\n".join(lines))))
    assert painting.error is None and painting.ticks == 40


def test_the_examples_in_python_run_and_have_the_results_that_they_state(write):
    lines = []
    for entry in entries_in("Python"):
        lines.append(entry.example)
        if entry.result:
            lines.append(f"assert np.array_equal({entry.example}, {entry.result})")
    painting = paint(write("a.py", "\n".join(lines)))
    assert painting.error is None and painting.finished
