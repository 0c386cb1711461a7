import json
import re
import shutil

import pytest
from playwright.sync_api import expect
from support.editing import answer, file_menu
from support.held_study import ARM, STUDY, count_runs, write_study
from support.sagging_job import CASTING_RADIUS, MESH, SHELF_TOP, write_sagging_job

from armwright.verification import verify

MARKUP = "<img src=x onerror=alert(1)><b>title</b>"
GREEN = "rgb(23, 105, 58)"


@pytest.fixture
def server(shared_server):
    return shared_server


@pytest.fixture
def folder(server):
    return server.folder


@pytest.fixture
def passed(small_views, visit, folder):
    """A person who has passed a study, and the folder that only this test's files are in."""
    own = folder / f"case-{len(list(folder.glob('case-*')))}"
    write_study(own)
    user = visit("/verify")
    user.choose("Study", f"{own.name}/study.yaml")
    user.sees(".cm-content", "law.py:Spring")
    user.press("Run")
    user.sees(".verdict.pass", "PASS")
    yield user, own
    (own / "hold").unlink(missing_ok=True)


def framed_verdict(user):
    return user.page.frame_locator(".report").locator(".verdict strong")


def sees_a_current_pass(user):
    user.sees(".verdict.pass", "PASS")
    expect(user.page.locator(".verdict .word")).to_have_css("color", GREEN)
    expect(framed_verdict(user)).to_have_css("color", GREEN)


def sees_an_outdated_pass(user, reason):
    user.sees(".verdict.outdated", reason)
    expect(framed_verdict(user)).to_have_text("PASS")
    expect(framed_verdict(user)).not_to_have_css("color", GREEN)


def test_a_study_is_run_read_replayed_and_made_to_fail(small_views, visit, folder):
    user, name = visit("/verify"), "pick-and-place.yaml"
    user.example("pick-and-place")
    user.sees(".empty", "Run the study")
    expect(user.page.locator(".verdict")).to_be_hidden()
    user.press("Run")
    user.sees(".verdict", "PASS")
    user.sees(".verdict", "Not checked for collision: the arm has no collision shapes")
    report = user.page.frame_locator(".report")
    expect(report.locator("body")).to_contain_text("PASS")
    expect(report.locator(".scatterlayer .trace").first).to_be_attached()
    user.tab("Replay")
    tip = "v.links[v.arm.tool].matrix.elements"
    first = user.view(tip)
    user.until(lambda: user.view(tip) != first)
    user.tab("Report")

    study = (folder / name).read_text()
    line = next(i for i, text in enumerate(study.splitlines()) if text.startswith("requirements"))
    user.write(name, study.replace("requirements:", "requirments:"))
    user.sees(".verdict", "Out of date")
    user.press("Run")
    user.sees(".run-status", re.compile(rf"{line + 1}.*Did you mean 'requirements'", re.S))
    user.sees(".mistake", "requirments")
    user.reload()
    user.page.locator(".mistake").hover(position={"x": 30, "y": 8})
    user.sees(".cm-tooltip", "Did you mean 'requirements'")

    study = re.sub(r"(?m)^title:.*", f"title: {json.dumps(MARKUP)}", study)
    user.write(name, re.sub(r"tracking_error: [^,}\n]*", "tracking_error: 0.001 mrad", study))
    user.press("Run")
    user.sees(".verdict", "FAIL")
    user.reload()
    user.sees(".verdict", "FAIL")
    expect(report.locator("h1")).to_have_text(MARKUP)
    assert user.page.locator("img[src=x]").count() == report.locator("img[src=x]").count() == 0
    file_menu(user, "Get the starter back…")
    answer(user, "Replace")
    user.sees(".cm-content", "title: Pick and place")
    user.sees(".verdict.outdated", f"{name} has changed")


def test_a_campaigns_collision_is_replayed_among_the_obstacles(small_views, visit, folder):
    own = write_sagging_job(folder / "sag").parent
    user = visit("/verify")
    user.choose("Study", "sag/study.yaml")
    user.sees(".cm-content", "casting")
    user.press("Run")
    user.sees(".verdict", "FAIL")
    user.tab("Replay")
    user.sees(".replay-collision", "the part 'casting' hits the obstacle '<i>shelf</i>'")
    user.press("Go to the collision")
    user.sees(".replay-step", "<b>carry</b> · holding 'casting'")
    solids = "[...v.obstacles, v.parts[0].children[0]]"
    are_red = f"{solids}.map(x => x.material.color.getHexString() === 'e00000')"
    user.until(lambda: user.view(are_red) == [False, True, False, True])
    height = "v.parts[0].children[0].matrixWorld.elements[13]"
    user.until(lambda: user.view(height) == pytest.approx(SHELF_TOP + CASTING_RADIUS, abs=1e-4))
    assert user.view("v.parts.map(x => x.visible)") == [True, False]
    user.until(lambda: user.view("v.controls.target.x") == pytest.approx(0.66, abs=0.05))
    user.view("v.fit()")
    assert user.view("v.controls.target.length()") < 0.6  # The far mesh and the plane are left out.

    user.choose("Case", "nominal")
    expect(user.page.locator(".replay-collision")).to_be_hidden()
    user.until(lambda: user.view(are_red) == [False] * 4)
    (own / "far.obj").write_text(MESH.replace("v 1 0 0", "v 2 0 0"))
    user.sees(".verdict.outdated", "far.obj has changed")


def test_a_lower_torque_limit_in_the_arms_file_outdates_a_pass(passed):
    user, own = passed
    sees_a_current_pass(user)
    (own / "arm.yaml").write_text(ARM.replace("40 Nm", "4 Nm"))
    sees_an_outdated_pass(user, "arm.yaml has changed")
    user.tab("Replay")
    user.sees(".replay-note", "out of date")
    (own / "arm.yaml").write_text(ARM)
    expect(user.page.locator(".replay-note")).to_be_hidden()
    user.tab("Report")
    sees_a_current_pass(user)

    with user.server.stalled():
        user.page.locator(".cm-content").press("#")
        expect(user.page.locator(".verdict .word")).not_to_have_css("color", GREEN)
        expect(framed_verdict(user)).not_to_have_css("color", GREEN)
    sees_an_outdated_pass(user, "study.yaml has changed")


def test_a_stopped_campaign_leaves_the_earlier_report(passed, visit):
    user, own = passed
    (own / "hold").touch()
    (own / "other.yaml").write_text(STUDY)
    user.write(f"{own.name}/study.yaml", STUDY + "vary: {plant.payload: {from: 0, to: 0.1}}\n")
    user.press("Run")
    user.until(lambda: count_runs(own) == 2)
    second = visit("/verify")
    second.choose("Study", f"{own.name}/other.yaml")
    second.sees(".cm-content", re.compile(r"10 %}\s*$"))
    other_page = second.page.locator(".result").inner_text
    second.until(lambda: "running" in other_page().lower())
    seen_from_the_other = other_page()
    user.press("Stop")
    user.sees(".result", "The run was stopped")
    expect(user.page.locator(".report")).to_be_visible()
    sees_an_outdated_pass(user, "study.yaml has changed")
    expect(user.page.locator(".result .fail")).to_have_count(0)
    assert f"Another study, {own.name}/study.yaml, is running" in seen_from_the_other
    assert "PASS" not in seen_from_the_other


def test_a_mistyped_key_leaves_the_earlier_report(passed):
    user, own = passed
    user.write(f"{own.name}/study.yaml", STUDY.replace("duration", "duraton"))
    user.press("Run")
    user.sees(".result", "Did you mean 'duration'")
    expect(user.page.locator(".report")).to_be_visible()
    sees_an_outdated_pass(user, "study.yaml has changed")
    user.write(f"{own.name}/study.yaml", STUDY)
    sees_a_current_pass(user)
    expect(user.page.locator(".run-status")).to_be_hidden()
    expect(user.page.locator(".mistake")).to_have_count(0)


def test_a_double_click_on_run_starts_one_run_and_leaves_the_earlier_report(passed):
    user, own = passed
    (own / "hold").touch()
    user.button("Run").dblclick()
    user.until(lambda: count_runs(own) == 2 or "stopped" in user.text(".result"))
    assert "stopped" not in user.text(".result")
    user.page.locator(".cm-content").press("Control+Enter")
    user.sees(".verdict", "From an earlier run")
    sees_a_current_pass(user)
    (own / "hold").unlink()
    expect(user.page.locator(".run-status")).to_be_hidden()
    expect(user.page.locator(".verdict")).not_to_contain_text("earlier")
    assert count_runs(own) == 2


def test_each_study_keeps_its_own_verdict_through_a_restart(passed, server):
    user, own = passed
    (own / "study.yml").write_text(STUDY.replace("0.5 rad", "1e-6 rad"))
    shutil.copy(own / "study.yaml", own / "copy.yaml")
    shutil.copy(own / "study.html", own / "copy.html")
    verify(shutil.copy(own / "study.yaml", own / "old.yaml")).write_report(own / "old.html")
    user.reload()
    user.choose("Study", f"{own.name}/study.yml")
    user.sees(".cm-content", "1e-6 rad")
    user.press("Run")
    user.sees(".verdict", "FAIL")
    user.choose("Study", f"{own.name}/study.yaml")
    expect(framed_verdict(user)).to_have_text("PASS")
    sees_a_current_pass(user)
    user.choose("Study", f"{own.name}/copy.yaml")
    user.sees(".empty", "Run the study")
    expect(user.page.locator(".verdict")).to_be_hidden()
    user.choose("Study", f"{own.name}/old.yaml")
    sees_an_outdated_pass(user, "The inputs of this report are not known")

    user.page.goto("about:blank")
    server.stop()
    (own / "law.py").rename(own / "moved.py")
    server.start()
    user.enter("/verify")
    user.choose("Study", f"{own.name}/study.yaml")
    sees_an_outdated_pass(user, "law.py has been deleted or renamed")
    (own / "moved.py").rename(own / "law.py")
    sees_a_current_pass(user)
    file_menu(user, "Rename…")
    answer(user, "Rename", "renamed.yaml")
    user.sees(".empty", "Run the study")
    expect(user.page.locator(".verdict")).to_be_hidden()
