import json
import re

from playwright.sync_api import expect

MARKUP = "<img src=x onerror=alert(1)><b>title</b>"


def test_a_study_is_run_read_replayed_and_made_to_fail(visit, folder):
    user, name = visit("/verify"), "pick-and-place.yaml"
    user.page.wait_for_timeout(500)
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
    user.sees(".verdict", re.compile(rf"{line + 1}.*Did you mean 'requirements'", re.S))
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
