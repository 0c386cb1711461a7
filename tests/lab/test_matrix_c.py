import random
import re

import numpy as np
import pytest
from support.matrix_c import in_main, printed

from armwright.examples.catalog import example_files
from armwright.lab import ProgramError


def expression(dice, rows, columns, depth):
    """Its text, and its value by NumPy."""
    if depth == 0:
        value = dice.integers(-40, 40, (rows, columns)) / 8 + 6 * np.eye(rows, columns)
        return "[" + "; ".join(", ".join(map(str, row)) for row in value.tolist()) + "]", value
    inner = int(dice.integers(2, 5))

    def part(r=rows, c=columns):
        text, value = expression(dice, r, c, depth - 1)
        return f"({text})", value

    def of(form, function, *parts):
        return form.format(*(text for text, _ in parts)), function(*(value for _, value in parts))

    ridge = "({0}' * {0} + eye(%d))"
    options = [
        lambda: of("{} + {} .* {}", lambda a, b, c: a + b * c, part(), part(), part()),
        lambda: of("-{} - 2.*{} / 4 + 1", lambda a, b: -a - b / 2 + 1, part(), part()),
        lambda: of("{}./(1 + abs({}))", lambda a, b: a / (1 + abs(b)), part(), part()),
        lambda: of("{} * {}'", lambda a, b: a @ b.T, part(rows, inner), part(columns, inner)),
        lambda: of(
            ridge % rows + " \\ {1}",
            lambda a, b: np.linalg.solve(a.T @ a + np.eye(rows), b),
            part(inner, rows),
            part(),
        ),
        lambda: of(
            "inv" + ridge % rows + " * {1}",
            lambda a, b: np.linalg.inv(a.T @ a + np.eye(rows)) @ b,
            part(inner, rows),
            part(),
        ),
        lambda: of(
            f"[{{}}; eye({rows})] \\ {{}}",
            lambda a, b: np.linalg.lstsq(np.vstack([a, np.eye(rows)]), b)[0],
            part(inner, rows),
            part(inner + rows),
        ),
        lambda: of("pinv({})", np.linalg.pinv, expression(dice, columns, rows, 0)),
        lambda: of(
            "atan(det({})) * {} / (1 + norm({}))",
            lambda a, b, c: np.arctan(np.linalg.det(a)) * b / (1 + np.linalg.norm(c, 2)),
            expression(dice, inner, inner, 0),
            part(),
            part(),
        ),
        lambda: of(
            f"sin({{}}) + ones({rows}, {columns}) * {{}}(2, 1)",
            lambda a, b: np.sin(a) + b[1, 0],
            expression(dice, rows, columns, 0),
            part(2, 2),
        ),
        lambda: (
            of("[{}, {}]", lambda a, b: np.hstack([a, b]), part(rows, 1), part(rows, columns - 1))
            if columns > 1
            else part()
        ),
    ]
    return options[dice.integers(len(options))]()


def test_matrix_expressions_agree_with_numpy():
    dice = np.random.default_rng(0)
    for _ in range(300):
        text, value = expression(dice, *dice.integers(1, 5, 2), 2)
        lines = printed(in_main(f'printf("%.17g", {text});')).splitlines()
        assert np.array([line.split() for line in lines], float) == pytest.approx(
            value, abs=1e-8 * (1 + abs(value).max())
        ), text


def test_a_cubic_in_late_absolute_time_is_solved():
    rows = [row for t in (900.0, 922.0) for row in ([1, t, t**2, t**3], [0, 1, 2 * t, 3 * t**2])]
    text = "; ".join(", ".join(map(str, row)) for row in rows)
    body = f'int z[2][2] = {{0}}; (void) gun_on(); printf("%.9g", ([{text}] \\ [0; 0; 1; z[1][1]])(4));'
    assert float(printed(in_main(body))) == pytest.approx(-2 / 22**3)


def test_a_matrix_is_a_value():
    text = """
    void spoil(matrix M) { M(1, 1) = 9; }
    int main() {
        matrix A = [1, 2; 3, 4], B = A, all[2] = {A, []};
        B(2) += 10; B(1, 2)++; spoil(A); all[0](4) = 0; all[1] = [all[1]; A(3)];
        double d = [1, 2] * [3; 4];
        printf("%g|%g|%g|%g|%g %d %d", A, B, all[0], all[1], d, rows(zeros(2, 3)), cols(zeros(2, 3)));
    }"""
    assert printed(text) == "1 2\n3 4|1 3\n13 4|1 2\n3 0|2|11 2 3"


@pytest.mark.parametrize(
    ("body", "column", "words"),
    [
        ("int a = 1\nint b;", 10, "semicolon is missing"),
        ("gun_on() gun_off();", 9, "semicolon is missing"),
        ("gun_onn();", 1, "Did you mean 'gun_on'"),
        ("double y = speed;", 12, "'speed' is unknown"),
        ("matrix A = [1, 2; 3, 4] * [1, 2, 3];", 25, "2 x 2 matrix can't multiply a 1 x 3"),
        ("matrix A = [1, 2] + [1; 2];", 19, "1 x 2 and 2 x 1. Transpose"),
        ("matrix A = [1, 2; 3];", 12, "1 x 2 and a 1 x 1"),
        ("matrix A = [1 2];", 15, "comma is missing"),
        ("matrix A = [1 -2];", 15, "one entry or two"),
        ("inv([1, 2; 2, 4]);", 1, "singular"),
        ("[0.1, 0.3; 0.2 + 0.1, 0.9] \\ [1; 2];", 28, "singular"),
        ("joint_positions()(0);", 1, "count from 1"),
        ("joint_positions()[0];", 1, "round brackets"),
        ("int v[2]; v[2] = 1;", 11, "no [2] in an array of 2"),
        ("int v[1] = {1, 2};", 5, "too small"),
        ("double x = 2.0 ^ 2;", 16, "pow(x, y)"),
        ("double x = 2(3);", 12, "To multiply"),
        ("double x = tip_position();", 12, "3 x 1 matrix"),
        ("double x = time;", 12, "write time()"),
        ("double x = gun_on();", 12, "gives nothing"),
        ("float x = 1;", 1, "Use double"),
        ("doubel x = 1;", 1, "Did you mean 'double'"),
        ("int n = 0; n = 1 / n;", 18, "by zero"),
        ("int n = 1e10;", 9, "does not fit"),
        ("const int n = 1; n = 2;", 18, "can't be changed"),
        ("int n; int n;", 12, "declared twice"),
        ("if (1) { gun_on(; }", 16, "'(' is never closed"),
        ("sin(1, );", 8, "does not belong"),
        ("sin(1;", 4, "'(' is never closed"),
        ("if (1); gun_on(); else gun_off();", 19, "no 'if'"),
        ("for (int i = 0; i < 3) {}", 22, "two semicolons"),
        ("double x = 1.0f;", 15, "suffix"),
        ("double x = 2PI;", 13, "To multiply"),
        ("min(1, 2);", 1, "'fmin'"),
        ("% note", 1, "//"),
        ("eye(2)(:, 1);", 8, "no slices"),
        ('printf("a"\ngun_on();', 7, "never closed"),
        ("on_tick(finish);", 9, "of your own"),
        ("set_nozzle(1.9, 1);", 12, "SMALL"),
        ("inv([-30 * sin(PI), -30 * sin(PI); 10, -30]);", 1, "singular"),
        ("break;", 1, "inside a loop"),
        ("#define N 3", 1, "const"),
        ("/* note", 1, "never ends"),
        ("int n = \u22121;", 9, "minus sign"),
        ('printf("%d", 1.5);', 14, "Use %g"),
        ('printf("%g %g", 1.5);', 1, "2 % for 1"),
        ('printf("%n");', 8, "does not know"),
        ("on_tick(main());", 1, "no brackets"),
        ("set_joint_velocities([1; 2; 3]);", 1, "2 x 1 velocities, and these are 3 x 1"),
        ("set_joint_velocities([acos(2); 0]);", 1, "NaN"),
        ("set_flow(15);", 1, "0 to 14"),
        ("set_nozzle(0, 1);", 1, "SMALL"),
        ("queue_velocity_polynomials([1, 2], 1);", 1, "Give 2 rows"),
        ("zeros(100000, 100000);", 1, "can't be 100000 x 100000"),
        ("zeros(9000, 1) * zeros(1, 9000);", 16, "can't be 9000 x 9000"),
        ("matrix A = 1; for (;;) A = [A, A];", 29, "can't be 1 x 16384"),
        ("double v[2000][2000];", 8, "needs room"),
        ("matrix v[5000];", 8, "needs room"),
        ("main();", 1, "too many other calls"),
        ("while (true) {}", 1, "may never end"),
    ],
)
def test_a_mistake_is_explained_at_its_place(body, column, words):
    with pytest.raises(ProgramError) as caught:
        printed(in_main(body))
    assert (caught.value.line, caught.value.column) == (2, column) and words in caught.value.message


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "no main"),
        ("gun_on();", "inside `int main"),
        ("int main() {\n if (1) {\n}", "The '{' on line 2 is never closed"),
        ("void f(int b[]) {} int main() { const int a[1] = {1}; f(a); }", "must be const"),
        ("int f() {} int main() { f(); }", "no value"),
        (in_main("int n = " + "(" * 5000 + "1" + ")" * 5000 + ";"), "nested"),
    ],
)
def test_a_program_of_the_wrong_shape(text, words):
    with pytest.raises(ProgramError, match=re.escape(words)):
        printed(text)


@pytest.mark.parametrize(
    "name",
    [
        "__import__",
        "open",
        "eval",
        "exec",
        "globals",
        "self",
        "np",
        "move",
        "call_back",
        "_robot",
        "jacobian",
        "inverse_kinematics",
    ],
)
def test_no_name_reaches_python(name):
    for use in (f'{name}("os");', f"double x = {name};", f"on_tick({name});"):
        with pytest.raises(ProgramError, match="unknown"):
            printed(in_main(use))
    assert (
        printed(
            f'int {name}(int __class__) {{ return __class__; }} int main() {{ printf("{{0}}%d", {name}(4)); }}'
        )
        == "{0}4"
    )


@pytest.mark.slow
def test_damage_gives_only_located_errors(monkeypatch):
    monkeypatch.setattr("armwright.lab.matrix_c.budget.MAX_STEPS", 20_000)
    dice, errors = random.Random(0), 0
    texts = [path.read_text() for path in example_files("lab-solutions") if path.suffix == ".mc"]
    texts = [
        re.sub("//.*", "", text).replace("on_tick(control);", "on_tick(control); control();")
        for text in texts
    ]
    texts.append(
        'int t[2][2] = {{1}, {2, 3}}; void f(int v[], const matrix M) { switch (v[0]++) { case 1: printf("%s %d", "a", M(1) > 0 ? 1 : t[1][0]); default: return; } }\nint main(void) { do f(t[0], eye(2)); while ((bool) t[0][0] < 1); }'
    )
    pieces = [re.findall(r"\w+|\s+|.", text) for text in texts]
    spare = [
        *{piece for tokens in pieces for piece in tokens},
        *"\"'#@\\\0é",
        "1e999",
        "9" * 5000,
        "/*",
        "[]",
        "{}",
    ]
    spare.sort()
    for _ in range(3000):
        tokens = list(dice.choice(pieces + pieces[-1:] * 3))
        for _ in range(dice.randint(1, 2)):
            i = dice.randrange(len(tokens))
            tokens[i : i + dice.choice((0, 1, 1, 3))] = dice.choice(
                ([], [dice.choice(spare)], [dice.choice(tokens)])
            )
        text = "".join(tokens)
        try:
            printed(text)
        except ProgramError as error:
            errors += 1
            assert 1 <= error.line <= text.count("\n") + 1 and error.column >= 1, text
    assert 1500 < errors < 3000
