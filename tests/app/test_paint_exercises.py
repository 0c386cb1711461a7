"""The exercises on the Paint page, and the set-up that each program runs in."""

import re

import pytest
from playwright.sync_api import expect
from support.editing import answer, file_menu
from support.painting import no_longer_sees, pixels, run, score, stroke, visit_program

from armwright import lab
from armwright.examples.catalog import example_files

pytestmark = pytest.mark.usefixtures("small_views")
EXAMPLES = {
    path.name: path.read_text() for name in ("lab", "lab-solutions") for path in example_files(name)
}
OWN_ARM = "version: 1\nconvention: standard\njoints: [{a: 30}, {a: 20}, {a: 9}, {a: 5}]\n"
OWN_SETUP = "version: 1\narm: own.yaml  # Mine.\nstart: [0.1, 0.2, 0.3, 0.4]\n"


@pytest.fixture
def server(shared_server):
    """Each test starts without programs."""
    for path in shared_server.folder.glob("*.mc"):
        path.unlink()
    (shared_server.folder / "lab.yaml").write_text("version: 1\n")
    return shared_server


@pytest.fixture
def folder(server):
    return server.folder


def run_to_any_end(user):
    user.press("Reset")
    user.sees(".clock", "ready")
    user.press("Flat out", "Run")
    user.sees(".clock", re.compile("finished|failed|stopped"))
    assert "finished" in user.text(".clock"), user.text(".console")


def test_the_first_visit_opens_exercise_1_and_leads_on(visit, folder):
    user = visit("/paint")
    user.sees(".code .q-select", ".mc")
    assert "1-equations.mc" in user.text(".code .q-select")
    user.sees(".exercise", re.compile("does not paint.*Target: Print c = 0 0 0.75 -0.25", re.S))
    run(user)
    user.sees(".judgement", "exercise 1 is not met")

    user.write("1-equations.mc", EXAMPLES["1-equations-solved.mc"])
    user.press("Run")
    user.sees(".judgement", "exercise 1 is met")
    file_menu(user, "Get the starter back…")
    answer(user, "Replace")
    user.sees(".cm-content", "Seven exercises")
    no_longer_sees(user, ".judgement", "is met")

    user.button("Next exercise").dblclick(delay=60)
    user.sees(".exercise", "Exercise 2 of 7")
    assert sorted(path.name for path in folder.glob("*.mc")) == ["1-equations.mc", "2-move.mc"]


def test_an_exercise_says_when_its_target_is_met(visit):
    user = visit("/paint")
    user.example("3-polynomials-solved.mc")
    run_to_any_end(user)
    user.sees(".code", "The target of exercise 3 is met")
    user.tab("Set-up")
    user.type("Width", 10)
    no_longer_sees(user, ".code", "is met")
    run_to_any_end(user)
    user.sees(".judgement", re.compile("not met, because the set-up differs.*canvas.size"))
    user.press("Switch")
    user.page.get_by_text("Put back the exercise's set-up").click()
    expect(user.field("Width")).to_have_value("20")


def test_exercises_leave_lab_yaml_alone_and_work_beside_ones_own_arm(visit, folder):
    (folder / "own.yaml").write_text(OWN_ARM)
    (folder / "lab.yaml").write_text(OWN_SETUP)
    user = visit("/paint")
    for name in ("6-curved-solved.mc", "2-move-solved.mc", "4-jacobian-solved.mc"):
        user.example(name)
        run_to_any_end(user)
        assert (folder / "lab.yaml").read_text() == OWN_SETUP
        user.sees(".judgement", f"exercise {name[0]} is met")
        user.sees(".in-force", "the program's own")


@pytest.mark.parametrize(
    "setup",
    ["canvas: {shape: cylinder, radius: 30}", "arm: two-link\ndynamics: true"],
    ids=["cylinder", "dynamics"],
)
def test_exercise_6_gets_its_set_up_even_in_a_copy_without_one(visit, folder, setup):
    (folder / "lab.yaml").write_text(f"version: 1\n{setup}\n")
    text = re.sub(r"// setup:.*?}}\n", "", EXAMPLES["6-curved-solved.mc"], flags=re.S)
    (folder / "6-curved-solved.mc").write_text(text)
    user = visit("/paint")
    user.example("6-curved-solved.mc")
    run_to_any_end(user)
    assert score(user, "variation") < 0.02
    user.sees(".in-force", "the exercise's (slider-painter, cylinder)")
    assert (folder / "6-curved-solved.mc").read_text() == text
    assert (folder / "lab.yaml").read_text() == f"version: 1\n{setup}\n"


def test_a_program_moves_between_lab_yaml_and_a_set_up_of_its_own(visit, folder):
    lab_file = folder / "lab.yaml"
    program = folder / "mine.mc"
    user = visit_program(visit, folder, program.name, stroke())
    user.sees(".in-force", "lab.yaml (painter, flat)")
    user.tab("Set-up")
    user.type("Flow", 3)
    user.until(lambda: lab.load_setup(lab_file).gun.flow == 3)
    assert program.read_text() == stroke()

    user.press("Switch")
    user.page.get_by_text("Copy lab.yaml into this program").click()
    user.sees(".in-force", "the program's own")
    user.type("Flow", 9)
    user.sees(".cm-content", "flow: 9")
    assert lab.load_setup(lab_file).gun.flow == 3

    user.write(program.name, "// setup: {tick: 7}\n" + stroke())
    user.sees(".panel .problem", re.compile("mine.mc:1.*Give from 1 ms to 1 s"))
    user.press("Switch")
    user.page.get_by_text("Use lab.yaml").click()
    expect(user.field("Flow")).to_have_value("3")
    assert program.read_text() == stroke()
    assert not list(folder.glob("*-other*"))


def test_one_click_shows_torque_and_power(visit):
    user = visit("/paint")
    user.page.set_viewport_size({"width": 1024, "height": 720})
    user.press("Examples")
    user.sees(".q-menu", "1-equations.mc")
    assert "Torque and power" in user.text(".q-menu")
    user.page.locator(".q-menu").get_by_text("7-torque.mc", exact=True).click()
    user.sees(".in-force", "dynamics")
    run(user)
    for title in ("Torque", "Power"):
        plot = user.page.locator(".plot", has_text=title)
        expect(plot).to_be_in_viewport(ratio=0.99)
        expect(plot.locator(".scatterlayer .trace")).to_have_count(2)
        lines = plot.locator(".scatterlayer").bounding_box()
        assert lines["height"] > plot.bounding_box()["height"] / 4


def test_the_canvas_is_fitted_to_an_arm_in_one_step(visit, folder):
    text = "void control() { if (time() > 0.2) finish(); }\n"
    text += "int main() { gun_on(); on_tick(control); }\n"
    user = visit_program(visit, folder, "spot.mc", text)
    user.tab("Jog")
    user.choose("Arm", "two-link (bundled)")
    user.sees(".in-force", "two-link")
    user.press("Fit the canvas to the arm")
    user.until(lambda: lab.load_setup(folder / "lab.yaml").canvas.size[0] < 1)
    no_longer_sees(user, ".panel", "may not reach")
    run_to_any_end(user)
    png = user.page.request.get(f"{user.server.origin}/canvas.png").body()
    assert pixels(png).min() < 200
    assert "missed the canvas" not in user.text(".console")
