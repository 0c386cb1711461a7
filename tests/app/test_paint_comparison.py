import pytest
from playwright.sync_api import expect
from support.painting import counting, download_canvas, no_longer_sees, run, stroke, visit_program

pytestmark = pytest.mark.usefixtures("small_views")
MARKUP = "// <img src=x onerror=alert(1)>\n"


def shown_runs(user, *names):
    expect(user.page.locator(".run .q-select")).to_contain_text(list(names))


def test_runs_are_kept_through_a_restart_and_shown_side_by_side(visit, folder, server):
    bowed = MARKUP + stroke(bow=2)
    user = visit_program(visit, folder, "line.mc", bowed)
    run(user)
    _, first_canvas = download_canvas(user)
    user.write("line.mc", stroke())
    user.press("Reset")
    run(user)
    _, second_canvas = download_canvas(user)
    assert first_canvas != second_canvas
    user.press("Compare runs")
    shown_runs(user, "Run 1: line.mc", "Run 2: line.mc")
    user.press("Close")

    user.write("line.mc", counting("tick"))
    user.press("Step")
    user.sees(".output", "tick 1")
    user.page.close()
    server.stop()
    (folder / ".armwright/runs/4.json").write_text('{"version": 1, "progr')
    server.start()
    user = visit("/paint")
    user.press("Compare runs")
    shown_runs(user, "Run 2: line.mc", "Run 3: line.mc (stopped)")
    user.choose("Left run", "Run 1: line.mc")
    shown_runs(user, "Run 1", "Run 3")
    user.choose("Right run", "Run 2: line.mc")
    shown_runs(user, "Run 1", "Run 2")

    addresses = user.page.locator(".run img").evaluate_all("all => all.map(image => image.src)")
    assert [user.page.request.get(x).body() for x in addresses] == [first_canvas, second_canvas]
    values = user.page.locator(".score-row", has_text="straightness").locator(".value")
    assert ["better" in text for text in values.all_inner_texts()] == [False, True]
    code = user.page.locator(".texts", has_text="Code")
    assert code.locator(".old").first.inner_text() == MARKUP.strip()
    assert [text.strip() for text in code.locator("mark").all_inner_texts()] == ["2", "0"]
    expect(user.page.locator(".comparison .scatterlayer")).to_have_count(4)

    (folder / "line-run-1.mc").write_text("// Mine.\n")
    user.button("Open the code as a new file").first.click()
    user.sees(".code .q-select", "line-run-1-2.mc")
    assert (folder / "line-run-1-2.mc").read_text() == bowed
    assert (folder / "line-run-1.mc").read_text() == "// Mine.\n"

    no_longer_sees(user, ".comparison", "Run 1")
    user.press("Compare runs")
    shown_runs(user, "Run 2", "Run 3")
    user.button("Remove…").last.click()
    user.page.get_by_text("Remove run 3 for good").click()
    shown_runs(user, "Run 1", "Run 2")
    assert not list(folder.glob(".armwright/runs/3.*"))
