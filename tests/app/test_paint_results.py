"""What the Paint page shows is of the program on screen. The tests share one app."""

import re

import pytest
from playwright.sync_api import expect
from support.painting import (
    counting,
    download_canvas,
    no_longer_sees,
    pick,
    pixels,
    run,
    score,
    stroke,
    visit_program,
)

pytestmark = pytest.mark.usefixtures("small_views")
ANY_ENDING = re.compile("finished|failed|stopped")
GO = re.compile("^(Run|Resume)$")


@pytest.fixture
def server(shared_server):
    return shared_server


@pytest.fixture
def folder(server):
    return server.folder


def is_clean(user):
    return user.page.locator(".picture canvas").evaluate(
        "c => c.getContext('2d').getImageData(0, 0, c.width, c.height).data.every(x => x === 255)"
    )


def test_resume_never_runs_the_code_from_before_an_edit(visit, folder):
    user = visit_program(visit, folder, "edited.mc", counting("old"))
    user.press("Step")
    user.sees(".output", "old 1")
    user.write("edited.mc", counting("new"))
    user.page.get_by_role("button", name=GO).click()
    user.sees(".output", " 10")
    assert user.text(".output").split("\n") == [f"new {n}" for n in range(1, 11)]

    user.write("edited.mc", counting("newer"))
    user.sees(".code", re.compile(r"Out of date: this output is from run \d+"))
    user.sees(".panel", "Out of date")
    user.write("edited.mc", counting("new"))
    no_longer_sees(user, ".card", "Out of date")


def test_resume_never_runs_a_module_from_before_an_edit(visit, folder):
    (folder / "words.py").write_text("WORD = 'old'\n")
    text = "from armwright.lab.program import *\nimport words\nprint(words.WORD)\non_tick(time)\n"
    user = visit_program(visit, folder, "importing.py", text)
    user.press("Step")
    user.sees(".output", "old")
    (folder / "words.py").write_text("WORD = 'newer'\n")
    user.sees(".code", "Out of date")
    user.press("Step")
    user.sees(".output", "newer")
    user.press("Stop")


def test_a_new_program_does_not_inherit_the_run_of_a_renamed_one(visit, folder):
    user = visit_program(visit, folder, "program.mc", "int main() { gun_of(); }\n")
    run(user, "failed")
    user.press("File")
    user.page.get_by_text("Rename…").click()
    user.field("New name").fill("renamed")
    user.field("New name").press("Enter")
    user.sees(".cm-content[data-file='renamed.mc']", "gun_of")
    user.press("New")
    user.page.get_by_text("program.mc", exact=True).last.click()
    user.sees(".cm-content[data-file='program.mc']", "on_tick")
    user.press("Compare runs")  # By its answer, the page has been brought up to date.
    user.sees(".run", "program.mc (failed)")
    assert "ready" in user.text(".clock")


def test_resume_never_runs_another_program(visit, folder):
    (folder / "second.mc").write_text("// The second.\n" + counting("second"))
    user = visit_program(visit, folder, "first.mc", counting("first"))
    user.press("Step")
    user.sees(".output", "first 1")
    pick(user, "second.mc")
    user.page.get_by_role("button", name=GO).click()
    user.sees(".output", " 10")
    assert user.text(".output").split("\n") == [f"second {n}" for n in range(1, 11)]

    pick(user, "first.mc")
    user.sees(".clock", re.compile(r"paused\s+tick 1 "))
    user.press("Resume")
    user.sees(".output", "first 10")


def test_an_error_and_its_canvas_stay_with_their_program_in_every_tab(visit, folder):
    (folder / "innocent.mc").write_text(counting("innocent"))
    text = stroke().replace("finish()", "set_flow(99)")
    user = visit_program(visit, folder, "faulty.mc", text)
    user.press("Run")
    user.sees(".console", "line 11")
    user.until(lambda: not is_clean(user))

    other = visit("/paint")
    other.sees(".console", "line 11")
    pick(other, "innocent.mc")
    no_longer_sees(other, ".console", "line 11")
    no_longer_sees(other, ".scores", re.compile(r"\d"))
    other.until(lambda: is_clean(other))
    run(other)
    other.page.close()

    user.sees(".clock", "failed")
    user.sees(".mistake", "set_flow(99)")
    assert "innocent" not in user.text(".console") and not is_clean(user)


def test_a_deliberate_stop_is_no_error(visit, folder):
    user = visit_program(visit, folder, "stopped.mc", counting("tick"))
    user.press("Step")
    user.sees(".output", "tick 1")
    user.press("Stop")
    user.sees(".clock", "stopped")
    user.sees(".console", "was stopped")
    assert user.page.locator(".problem:visible").all_inner_texts() == []


def test_a_double_click_on_run_runs_once(visit, folder):
    user = visit_program(visit, folder, "twice.mc", counting("tick"))
    user.button("Run").dblclick(delay=60)
    user.sees(".clock", re.compile("finished|paused"))
    assert "finished" in user.text(".clock")
    user.press("Compare runs")
    user.sees(".run", "twice.mc")
    assert user.page.locator(".run", has_text="twice.mc").count() == 1


def test_a_straight_even_stroke_scores_well_in_any_direction(visit, folder):
    (folder / "upright.mc").write_text("// Upright.\n" + stroke((40, 11), (40, 19)))
    user = visit_program(visit, folder, "slanted.mc", stroke())
    run(user)
    assert score(user, "straightness") < 0.01 and score(user, "variation") < 0.05
    pick(user, "upright.mc")
    run(user)
    assert score(user, "straightness") < 0.01 and score(user, "variation") < 0.05


def test_each_score_says_what_it_means_and_which_way_is_better(visit, folder):
    user = visit_program(visit, folder, "bowed.mc", stroke((34, 14), (46, 14), bow=2))
    user.page.set_viewport_size({"width": 1024, "height": 720})
    run(user)
    assert score(user, "straightness") == pytest.approx(2, abs=0.01)
    assert "Lower is better" in user.text(".scores")
    for row in user.page.locator(".score").all():
        expect(row).to_be_in_viewport(ratio=0.99)
        expect(row.locator(".meaning")).to_have_text(re.compile(r"\w+ \w+.*\. .* is better\.$"))


@pytest.mark.firefox
def test_downloads_carry_the_programs_name(visit, folder):
    user = visit_program(visit, folder, "my #1 stroke & é.mc", stroke())
    run(user)
    user.until(lambda: not is_clean(user))
    name, png = download_canvas(user)
    assert name == "my #1 stroke & é.png" and pixels(png).min() < 255

    user.tab("Plots")
    user.until(lambda: user.page.locator(".plots .scatterlayer .trace").count() >= 4)
    name, plot = user.download(lambda: user.press("Download Tip speed"))
    assert name == "my #1 stroke & é-tip-speed.png" and pixels(plot).min() < 255

    user.press("Compare runs")
    name, kept = user.download(user.page.locator(".run").last.get_by_text("Picture").click)
    assert re.fullmatch(r"my #1 stroke & é-run-\d+\.png", name) and kept == png


def test_calls_lists_the_matrix_syntax_and_the_maths(visit):
    user = visit("/paint")
    user.press("Calls")
    user.sees(".q-menu", "gun_on()")
    for form in ("A \\ b", "inv(A)", "[a, b; c, d]", "atan2(y, x)", "sqrt(x)"):
        assert form in user.text(".q-menu")


def test_an_endless_loop_that_prints_is_given_its_line(visit, folder):
    """It prints so much that real time could run out before the steps do."""
    call = 'printf("' + "%f " * 16 + '"' + ", 1.0" * 16 + ");"
    text = f"int main() {{\n    while (true) {{\n        {call}\n    }}\n}}\n"
    user = visit_program(visit, folder, "endless.mc", text)
    run(user, ANY_ENDING)
    assert re.match("line [23]", user.text(".console .problem"))
    user.sees(".mistake", re.compile("while|printf"))
    assert "failed" in user.text(".clock")


def test_a_missing_brace_is_reported_as_that(visit, folder):
    text = "void control() {\n    finish();\n\nint main() {\n    on_tick(control);\n}\n"
    user = visit_program(visit, folder, "unclosed.mc", text)
    run(user, ANY_ENDING)
    assert "'}' is missing" in user.text(".console .problem")
    assert "failed" in user.text(".clock")


def test_a_python_program_that_imports_nothing_stays_on_the_list(visit, folder):
    (folder / "neighbour.mc").write_text(counting("tick"))
    user = visit_program(visit, folder, "plain.py", "from armwright.lab.program import *\n")
    user.write("plain.py", "print(6 * 7, '\\ud800')\n")
    pick(user, "neighbour.mc")
    user.reload()
    user.page.locator(".code .q-select").click()
    user.sees(".q-menu", "neighbour.mc")
    assert "plain.py" in user.text(".q-menu")
    user.page.get_by_role("option", name="plain.py").click()
    user.sees(".cm-content", "6 * 7")
    run(user)
    user.sees(".output", "42")
