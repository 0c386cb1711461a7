import json

import numpy as np
import pytest
from support.studies import LIMITED_ARM, STUDY, edited

import armwright as aw
from armwright.verification.report.plotly_json import thinned

MARKUP = "</script><img src=x onerror=alert(1)><b>&amp;"


@pytest.fixture
def opened(browser, tmp_path):
    def opened(result):
        result.write_report(tmp_path / "report.html")
        page, trouble = browser.new_page(), []
        page.on("request", lambda r: r.url.startswith(("file:", "data:")) or trouble.append(r.url))
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("console", lambda message: message.type != "error" or trouble.append(message.text))
        page.goto((tmp_path / "report.html").as_uri())
        page.wait_for_function("() => [...document.querySelectorAll('.plot')].every(p => p.data)")
        assert trouble == []
        return page

    return opened


def test_the_report_opens_offline_with_its_verdict_plots_and_plan(opened, write):
    result = aw.verify(write("study.yaml", STUDY), {"plant.payload": "0.5 kg"})
    page = opened(result)
    assert page.inner_text(".verdict strong") == "FAIL"
    error = 1000 * result.cases[0].metrics["tracking_error"][1]
    assert f"{error:.3g} mrad" in page.inner_text(".matrix td.fail")
    curve, *limits = page.evaluate("() => document.querySelectorAll('.plot')[1].data")
    assert max(map(abs, curve["y"])) == pytest.approx(error, rel=1e-5)
    assert [line["y"] for line in limits] == [[5, 5], [-5, -5]]
    assert page.locator(".plot:has(path.js-line)").count() == page.locator(".plot").count() >= 10
    assert page.locator(".step").count() == 7
    gravity = aw.load_arm("two-link").with_payload(0.5).gravity_torque([0, 0.5])[0]
    assert f"{gravity:.3g} N m" in page.locator(".step").nth(1).inner_text()
    assert "plant.payload = 0.5 kg" in page.inner_text("body")


def test_users_text_stays_text_and_a_stopped_run_is_still_reported(opened, write):
    quoted = json.dumps(MARKUP)
    write("arm.yaml", edited(LIMITED_ARM, "elbow", quoted))
    cases = f"cases: [{{name: {quoted}, set: {{plant.payload: 9}}}}]\n"
    page = opened(
        aw.verify(write("s.yaml", edited(STUDY, "A move", quoted, "two-link", "arm.yaml") + cases))
    )
    assert page.title() == page.inner_text("h1") == MARKUP
    assert page.locator("figcaption").nth(1).inner_text() == MARKUP
    assert "left its range" in page.inner_text("body")
    page.locator(".plot").first.hover()
    page.evaluate(
        "() => Plotly.Fx.hover(document.querySelector('.plot'), [{curveNumber: 0, pointNumber: 3}])"
    )
    assert page.locator(".hovertext .name").text_content().startswith("</script><img")
    assert page.locator("img").count() == 0


def test_an_unstable_case_does_not_flatten_the_others(opened, write):
    cases = "cases: [{name: wild, set: {controller.omega: 400}}, {name: tame}]"
    page = opened(aw.verify(write("study.yaml", STUDY + cases)))
    ranges = page.evaluate(
        "() => [...document.querySelectorAll('.plot')].map(p => p.layout.yaxis.range)"
    )
    assert ranges[0] == pytest.approx([-5.8, 5.8])
    assert "the case “tame”" in page.inner_text("body")


def test_thinning_keeps_the_peaks():
    values = np.random.default_rng(0).normal(size=100_003)
    kept = thinned(values)
    assert len(kept) < 1000
    assert {0, values.argmin(), values.argmax(), len(values) - 1} <= set(kept)
