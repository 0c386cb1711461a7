"""Seeded random programs, written so that C defines all that they do."""

import random
import shutil
import subprocess

import pytest
from support.matrix_c import printed

INTS, DOUBLES = ("a", "b", "c", "g"), ("x", "y", "h")


class Writer:
    def __init__(self, seed):
        self.dice, self.pick, self.functions = random.Random(seed), random.Random(-seed).choice, []

    def whole(self, depth):
        w, r, pick = (lambda: self.whole(depth - 1)), (lambda: self.real(depth - 1)), self.pick
        if depth <= 0:
            return pick(
                [*INTS, "p", "K", "0x1F", "2147483647", str(self.dice.randrange(20)), "table[1][2]"]
            )
        return pick(
            [
                lambda: (
                    f"{w()} "
                    f"{pick(['+', '-', '*', '&', '|', '^', '<', '>=', '==', '!=', '&&', '||'])} {w()}"
                ),
                lambda: f"({w()} {pick('+-*')} {w()} {pick('+-*')} {w()})",
                lambda: f"({w()}) {pick('/%')} ((({w()}) & 7) {pick(['+ 1', '- 9'])})",
                lambda: f"(({w()}) {pick(['<<', '>>'])} (({w()}) & 31))",
                lambda: f"{pick('-!~+')}({w()})",
                lambda: f"({w()} ? {w()} : {w()})",
                lambda: f"({r()} {pick(['<', '>', '<='])} {r()})",
                lambda: f"(int) (99 * sin(tame({r()})))",
                lambda: f"list[({w()}) & 3]",
                lambda: f"abs(({w()}) % 1000)",
                lambda: f"{pick(self.functions or ['gcd'])}({w()}, {r()})",
            ]
        )()

    def real(self, depth):
        w, r, pick = (lambda: self.whole(depth - 1)), (lambda: self.real(depth - 1)), self.pick
        if depth <= 0:
            return pick(
                [*DOUBLES, "M_PI", "1.", ".5", "2.5e-3", "1e3", f"{self.dice.uniform(0, 9):.3f}"]
            )
        return pick(
            [
                lambda: f"{r()} {pick('+-*/')} {r()}",
                lambda: f"({r()} {pick('+-*/')} ({w()}))",
                lambda: f"-({r()})",
                lambda: (
                    f"(double) ({w()}){pick(['', ' / 7', ' * 1./3', ' + 1/2.*x', ' - 7/2./2'])}"
                ),
                lambda: (
                    f"{pick(['sin', 'atan', 'exp', 'sqrt', 'log', 'fabs', 'floor', 'ceil', 'round', 'tanh', 'acos'])}({r()})"
                ),
                lambda: f"{pick(['atan2', 'pow', 'fmod'])}(tame({r()}), tame({r()}))",
                lambda: f"({w()} ? {r()} : {w()})",
            ]
        )()

    def statement(self, depth, jumps=()):
        w, r, pick, i = (lambda: self.whole(2)), (lambda: self.real(2)), self.pick, f"i{depth}"

        def block(*more):
            return " ".join(
                self.statement(depth - 1, jumps + more) for _ in range(self.dice.randint(1, 3))
            )

        simple = [
            lambda: f"{pick(INTS[:3])} {pick(['=', '+=', '-=', '*=', '^=', '|='])} {w()};",
            lambda: f"{pick(DOUBLES[:2])} {pick(['=', '+=', '*=', '/='])} {r()};",
            lambda: f"list[({w()}) & 3] += {w()}; p = {r()};",
            lambda: (
                f"a = b{pick(['++', '--'])} * {pick(['++', '--'])}c, list[2]++; c %= 50; c *= 1.5;"
            ),
            lambda: (
                f'printf("%{pick(["d", "5d", "-4i", "+d", "07d", "x", ".3d", " d"])}|%%\\n", {w()});'
            ),
            lambda: (
                f'printf("%{pick(["f", "g", "e", ".17g", "9.2lf", "+08.1f", ".0f"])}\\t%s\\n", tame({r()}), "\\"");'
            ),
            *([lambda: f"if ({w()}) {pick(jumps)};"] if jumps else []),
        ]
        compound = [
            lambda: f"if ({w()}) {{ {block()} }} else if ({r()}) {{ {block()} }} else a++;",
            lambda: f"if ({w()}) if ({w()}) b--; else c++;",
            lambda: (
                f"for (int {i} = 0; {i} < 3; {i}++) "
                f"{{ int a = {i} * 2; {block('break', 'continue')} }}"
            ),
            lambda: f"{{ int {i} = 3; while ({i}--) {{ {block('break', 'continue')} }} }}",
            lambda: f"{{ int {i} = 0; do {{ {block('break', 'continue')} }} while (++{i} < 2); }}",
            lambda: (
                f"switch (({w()}) % 4) "
                f"{{ case 0: {block('break')} case -1: {block()} break; default: {block()} case K - 1: b++; }}"
            ),
        ]
        return pick(simple + compound * (depth > 0))()

    def program(self):
        local = "int b = 5, c = -7, list[4] = {3, -1}; double y = -0.25; bool p = true;"
        text = (
            "#include <math.h>\n#include <stdbool.h>\n#include <stdio.h>\n#include <stdlib.h>\n"
            "#define K 3\nint g = 11, table[2][3] = {{1, 2, 3}, {4, 5, 6}}; double h = 1.5;\n"
            "double tame(double v) { return isnan(v) || isinf(v) ? 7 : v + 0.0; } /* NaN has a "
            "sign. */\n"
            "int gcd(int m, double n) { int k = fabs(tame(n)) > 99 ? 99 : tame(n); return k > 0 "
            "? gcd(k, m % k) : m; }\n"
            "void bump(int v[], int n) { while (n--) v[n] += n; } // By reference.\n"
        )
        for name in ("f1", "f2"):
            text += f"int {name}(int a, double x) {{ {local} if ({self.whole(2)}) return {self.whole(2)}; return {self.whole(3)}; }}\n"
            self.functions.append(name)
        body = "\n".join(self.statement(2) + " g++; bump(list, 3);" for _ in range(12))
        ending = 'printf("%d %d %d %.17g %.17g\\n", a, b, c, tame(x), tame(y)); return 0;'
        return f"{text}int main(void) {{ int a = 2; double x = 0.75; {local}\n{body}\n{ending} }}"


@pytest.mark.parametrize("seed", range(1, 61))
def test_a_program_prints_what_gccs_build_prints(seed, tmp_path):
    if not shutil.which("gcc"):
        pytest.skip("needs gcc")
    text, built = Writer(seed).program(), tmp_path / "built"
    flags = [
        "-w",
        "-fwrapv",
        "-fno-builtin",
        "-ffp-contract=off",
        "-x",
        "c",
        "-",
        "-lm",
        "-o",
        built,
    ]
    subprocess.run(["gcc", *flags], input=text.encode(), check=True)
    expected = subprocess.run(built, capture_output=True, text=True, check=True).stdout
    assert printed(text.replace("#define K 3", "const int K = 3;")) == expected != ""
