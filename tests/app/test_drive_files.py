"""Teleoperation files on the Drive page: choosing, editing, and the gate's report of each."""

import re

from support.driving import motors_off, start
from support.editing import round_trip

from armwright.examples.catalog import example_files

EXAMPLE = example_files("teleop")[0].read_text()
FAILING = EXAMPLE.replace("latency: 50 ms", "latency: 1 ms")


def report_heading(user):
    return user.page.frame_locator(".report").locator("p.soft").first.inner_text()


def test_a_click_that_crosses_a_new_list_chooses_the_file_that_was_seen(driver, folder, server):
    for name in ("a.yaml", "b.yaml", "c.yaml"):
        (folder / name).write_text(EXAMPLE)
    motors_off(driver)
    driver.reload()
    round_trip(driver)
    (folder / "a.yaml").unlink()
    with server.stalled():
        driver.choose("Arm", "b.yaml")
    driver.sees(".arm-choice", "b.yaml")


def test_each_file_has_its_own_report_which_outlasts_the_app(driver, folder, server):
    (folder / "slow.yaml").write_text(FAILING)
    (folder / "slow-gate.html").write_text("My notes")
    motors_off(driver)
    driver.reload()
    driver.press("Run the gate", "Close")
    driver.choose("Arm", "slow.yaml")
    driver.press("Run the gate")
    driver.sees(".verdict", re.compile("PASS|FAIL"))
    assert driver.text(".verdict .word") == "FAIL"
    assert report_heading(driver).startswith("slow.yaml")
    assert (folder / "slow-gate.html").read_text() == "My notes"
    driver.press("Close")
    driver.choose("Arm", "rover, simulated")
    driver.press("Report: PASS")
    assert report_heading(driver).startswith("arm.yaml")
    driver.press("Close")
    driver.choose("Arm", "slow.yaml")
    driver.sees(".gate-report", "FAIL")

    driver.page.goto("about:blank")
    server.stop()
    server.start()
    driver.enter("/drive")
    driver.sees(".gate-report", "FAIL")
    driver.sees(".gauges", "°")

    # A run on a broken file hides the report only until the file is restored.
    (folder / "slow.yaml").write_text(FAILING + "wrong: 1\n")
    driver.sees(".changed", "slow.yaml has changed since Start")
    driver.press("Run the gate")
    driver.sees(".gate-report", "No verdict")
    (folder / "slow.yaml").write_text(FAILING)
    driver.reload()
    driver.press("Report: FAIL")
    assert report_heading(driver).startswith("slow.yaml")
    driver.sees(".verdict", "latency")
    (folder / "slow.yaml").write_text(EXAMPLE)
    driver.sees(".verdict.outdated", "slow.yaml has changed")
    driver.sees(".gate-report", "out of date")

    # The report of one version is not shown as that of an arm which runs another.
    driver.press("Close")
    motors_off(driver)
    start(driver)
    (folder / "slow.yaml").write_text(FAILING)
    driver.press("Report: not of the running arm")
    driver.sees(".verdict.outdated", "slow.yaml has changed since Start")


def test_a_second_tab_names_the_arm_that_is_running(driver, folder, visit):
    (folder / "other.yaml").write_text(EXAMPLE)
    motors_off(driver)
    second = visit("/drive")
    second.choose("Arm", "other.yaml")
    start(second)
    driver.sees(".state", "HOLDING")
    driver.sees(".q-select", "other.yaml")


def test_a_file_is_checked_as_it_is_typed_and_new_keeps_the_old_one(driver, folder):
    motors_off(driver)
    driver.press("Edit")
    wrong = (
        EXAMPLE.replace("margin: 2 deg", "margin: 2 kg")
        .replace("rate: 100 Hz", "rat: 100 Hz")
        .replace("type: sim", "type: simm")
    )
    driver.write("arm.yaml", wrong)
    for key in ("limits.margin", "rat", "simm"):
        driver.sees(".finding", key)
    driver.sees(".findings", "3 errors")
    driver.sees(".mistake", "2 kg")
    driver.press("Done")
    driver.button("New").evaluate("(button) => { button.click(); button.click(); }")
    driver.sees(".dialog .title", "arm-2.yaml")
    driver.sees(".findings", "No errors")
    assert (folder / "arm.yaml").read_text() == wrong
    assert (folder / "arm-2.yaml").read_text() == EXAMPLE
    assert not (folder / "arm-3.yaml").exists()


def test_an_arm_near_the_ground_is_told_so(driver, folder):
    low = "type: sim\n  start: [0, 0.4, -1.047, 0, -1.047, 0, 0.035]"
    (folder / "low.yaml").write_text(EXAMPLE.replace("type: sim", low))
    motors_off(driver)
    driver.reload()
    driver.choose("Arm", "low.yaml")
    start(driver)
    driver.sees(".limits", "finger is 14 mm from ground.")
    driver.sees(".readings", "Clearance to obstacles 14 mm, limit 10 mm")
