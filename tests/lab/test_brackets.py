import re

import pytest

from armwright.examples.catalog import example_files
from armwright.lab import ProgramError
from armwright.lab.matrix_c.syntax import parse

EXERCISES = [
    path
    for example in ("lab", "lab-solutions")
    for path in example_files(example)
    if path.suffix == ".mc"
]
MAIN = "\nint main() {\n    f();\n}\n"


def error_in(text):
    with pytest.raises(ProgramError) as caught:
        parse(text)
    return caught.value


def line_at(text, position):
    return text.count("\n", 0, position) + 1


def pairs_in(text):
    """The positions of each bracket and its partner, outside comments and texts."""
    opened = []
    for found in re.finditer(r'//.*|"(?:[^"\\]|\\.)*"|[][(){}]', text):
        if found[0] in ("(", "[", "{"):
            opened.append(found.start())
        elif found[0] in (")", "]", "}"):
            yield opened.pop(), found.start()


@pytest.mark.parametrize("path", EXERCISES, ids=lambda path: path.name)
def test_each_bracket_that_is_deleted_from_an_exercise_is_missed_at_its_place(path):
    text = path.read_text()
    pairs = list(pairs_in(text))
    assert any(text[start] == "{" for start, _ in pairs)
    for start, end in pairs:
        first = line_at(text, start)
        last = line_at(text, end)
        unclosed = error_in(text[:end] + text[end + 1 :])
        if text[start] != "{":
            assert f"This '{text[start]}' is never closed" in unclosed.message
            assert first - 1 <= unclosed.line <= first  # It may be the one around it.
            continue
        assert "A '}' is missing" in unclosed.message
        assert f"The '{{' on line {first} is never closed" in unclosed.message
        code = re.sub("//.*", "", text[:end]).rstrip()
        assert unclosed.line == line_at(code, len(code))

        unopened = error_in(text[:start] + text[start + 1 :])
        assert unopened.line == first
        assert f"A '{{' is missing here. The '}}' on line {last} " in unopened.message

        doubled = error_in(text[:end] + "}" + text[end:])
        assert doubled.line == last and "This '}' has no '{'" in doubled.message


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("void f() {\nif (1) {\ngun_on();\n}" + MAIN, 4, "'{' on line 1 is never closed"),
        ("void f()\n{\n\tif (1)\n\t{\n\t\tf();\n}" + MAIN, 5, "'{' on line 4 is never closed"),
        ("void f() {\n  if (1 &&\n      2) {\n    f();\n  f();\n}", 4, "'{' on line 3 is never"),
        ("void f() {\n  if (1) { f();\n  f();\n}" + MAIN, 2, "'{' on line 2 is never closed"),
        ("void f() {\n  switch (1) {\n  case 1:\n    f();\n}", 4, "'{' on line 2 is never closed"),
        ("void f() {\n  do {\n    f();\n  while (1);\n}", 3, "'{' on line 2 is never closed"),
        ("int v[2] = {1, 2;" + MAIN, 1, "'{' on line 1 is never closed"),
        ('void f() {\n  printf("}"); // }' + MAIN, 2, "'{' on line 1 is never closed"),
        ("void g() {\nf();\n }\nvoid f() {\n  f();" + MAIN, 5, "'{' on line 4 is never closed"),
        ("void f() {\n  f();" + MAIN + "}", 2, "'{' on line 1 is never closed"),
        ("int main() {", 1, "'{' on line 1 is never closed"),
        ("void f() {\n  f();\n  }\n  f();\n}" + MAIN, 3, "This '}' has no '{'"),
        (MAIN + "}", 5, "This '}' has no '{'"),
        ("int main() {\n  void f() {\n  }\n}", 2, "can't be inside another"),
        ("void f() {\n  f()\n  f();\n  f();" + MAIN, 2, "semicolon is missing"),
        ("void f() {\n  matrix A = [1, 2;\n  f();\n}", 2, "'[' is never closed"),
        ("void f() {\n  f(1];\n}", 2, "'(' is never closed"),
        ("void f() {\n  f([1, 2]));\n}", 2, "')' has no '('"),
        ("void f() {\n  f(1, 2]);\n}", 2, "']' has no '['"),
        ("void f() {\n  set_joint_velocities({0.1, 0});\n}", 2, "a matrix as [1; 2]"),
        ("void f() {\n  matrix A = [{1, 2}; {3, 4}];\n}", 2, "a matrix as [1; 2]"),
        ("void f() {\n  f(1,", 2, "'(' is never closed"),
        ('void f() {\n  printf("a);\n}', 2, "text never ends"),
        ('void f() {\n  printf("%s, "b");\n}', 2, "text never ends"),
        ("void f() {\n  /* a\n}\nint main() {\n  if (1) {\n  /* b */ }\n}", 2, "comment runs on"),
        ("void f() {\n  /* a\n}" + MAIN, 2, "comment never ends"),
    ],
)
def test_what_is_left_open_is_named(text, line, words):
    error = error_in(text)
    assert error.line == line and words in error.message
