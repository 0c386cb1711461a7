"""A person at the Paint page, and programs for them to run."""

import io
import re

import numpy as np
from PIL import Image
from playwright.sync_api import expect

# It counts the ticks aloud until its tenth, so it can be stepped.
COUNTING = """int n = 0;
void control() {
    printf("WORD %d\\n", ++n);
    if (n == 10) finish();
}
int main() { on_tick(control); }
"""
STROKE = """const double L1 = 40, L2 = 30, T = 4;
matrix angles(matrix p) {
    double elbow = acos((p(1) * p(1) + p(2) * p(2) - L1 * L1 - L2 * L2) / (2 * L1 * L2));
    return [atan2(p(2), p(1)) - atan2(L2 * sin(elbow), L1 + L2 * cos(elbow)); elbow];
}
void control() {
    double s = fmax(time() - 3, 0) / T;
    matrix p = [START] + s * ([END] - [START]) + [0; BOW * sin(PI * s)];
    set_joint_velocities((angles(p) - joint_positions()) / tick_period());
    if (s > 0) gun_on();
    if (s > 1) finish();
}
int main() { on_tick(control); }
"""


def counting(word):
    return COUNTING.replace("WORD", word)


def stroke(start=(34, 12), end=(46, 18), bow=0):
    """One stroke of the usual arm. Without a `bow`, it is straight and its speed is constant."""
    text = STROKE.replace("BOW", str(bow))
    return text.replace("START", "{}; {}".format(*start)).replace("END", "{}; {}".format(*end))


def pick(user, name):
    """Open a program from the list, and wait for its text."""
    user.choose("Program", name)
    user.sees(".cm-content", (user.server.folder / name).read_text().split("\n")[0])


def visit_program(visit, folder, name, text):
    (folder / name).write_text(text)
    user = visit("/paint")
    pick(user, name)
    user.press("Flat out", "Reset")
    return user


def run(user, ending="finished"):
    """Run the open program to its end. The clock must not be showing that ending already."""
    expect(user.page.locator(".clock")).not_to_contain_text(ending)
    user.press("Run")
    user.sees(".clock", ending)


def no_longer_sees(user, selector, text):
    expect(user.page.locator(f"{selector}:visible").filter(has_text=text)).to_have_count(0)


def score(user, name):
    """The first score on the Canvas tab whose name ends in this word."""
    pattern = re.compile(rf"{name}\s*(\d[\d.]*)", re.IGNORECASE)
    user.sees(".scores", pattern)
    return float(pattern.search(user.text(".scores"))[1])


def pixels(png):
    return np.asarray(Image.open(io.BytesIO(png)).convert("RGB"))


def download_canvas(user):
    return user.download(user.page.get_by_role("link", name="Download").click)
