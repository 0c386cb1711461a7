"""Earlier versions, and renaming, copying and deleting, as a user meets them."""

import pytest
from playwright.sync_api import expect
from support.driving import motors_off
from support.editing import answer, file_menu, go_to_the_end, holds, sees_text, shown

from armwright.examples.catalog import example_files

pytestmark = pytest.mark.usefixtures("small_views")
STUDY = "pick-and-place.yaml"
MINE = "move: {}\n# <b>Mine</b>\n"


def restore(user):
    user.press("Restore this version")
    expect(user.page.locator(".versions")).to_be_hidden()


@pytest.mark.firefox
def test_a_file_is_restored_copied_renamed_deleted_and_brought_back(visit, folder):
    starter = example_files("pick-and-place")[0].read_text()
    (folder / "uses.yaml").write_text("from: mine.yaml\n")
    user = visit("/verify")
    user.write(STUDY, MINE)
    file_menu(user, "Get the starter back…")
    answer(user, "Replace")
    holds(user, folder / STUDY, starter)
    user.sees(".cm-content", starter.splitlines()[0])

    file_menu(user, "Earlier versions…")
    user.sees(".difference .old", "# <b>Mine</b>")
    assert user.page.locator(".difference .old").last.bounding_box()["width"] > 250
    restore(user)
    sees_text(user, MINE)
    assert (folder / STUDY).read_text() == MINE

    file_menu(user, "Make a copy…")
    answer(user, "Copy", "uses")
    user.sees(".question .problem", "There is a file named uses.yaml already")
    answer(user, "Copy", "mine")
    user.sees(".cm-content[data-file='mine.yaml']", "Mine")

    file_menu(user, "Rename…")
    user.sees(".question", "It is named in uses.yaml")
    answer(user, "Rename", "ränamed.yaml")
    user.sees(".cm-content[data-file='ränamed.yaml']", "Mine")
    assert not (folder / "mine.yaml").exists()
    assert user.download(lambda: file_menu(user, "Download")) == ("ränamed.yaml", MINE.encode())

    file_menu(user, "Delete…")
    user.page.locator(".question").get_by_role("button", name="Delete").dblclick()
    user.sees(f".cm-content[data-file='{STUDY}']", "Mine")
    assert sorted(path.name for path in folder.glob("*.yaml")) == [STUDY, "uses.yaml"]

    user.reload()
    file_menu(user, "Deleted files…")
    user.sees(".versions", "ränamed.yaml (deleted)")
    restore(user)
    user.sees(".cm-content[data-file='ränamed.yaml']", "Mine")
    assert (folder / "ränamed.yaml").read_text() == MINE


def test_a_name_that_is_used_again_gets_no_old_undo_and_hides_no_file(visit, folder):
    starter = example_files("pick-and-place")[0].read_text()
    user = visit("/verify")
    user.write(STUDY, MINE)
    user.page.keyboard.press("Shift+ArrowUp")
    user.page.keyboard.press("Delete")
    holds(user, folder / STUDY, "move: {}\n")
    file_menu(user, "Delete…")
    answer(user, "Delete")
    user.sees(".cm-content", starter.splitlines()[0])
    go_to_the_end(user)
    user.page.keyboard.press("Control+z")
    user.page.keyboard.press("Control+End")
    user.page.keyboard.type("#")
    user.until(lambda: (folder / STUDY).read_text().endswith("#"))
    assert (folder / STUDY).read_text() == starter + "#"
    file_menu(user, "Deleted files…")
    user.sees(".versions .chosen", "then deleted")
    restore(user)
    sees_text(user, "move: {}\n")

    # A second tab, which still has the old name open, must not make it the open arm again.
    other = visit("/")
    user.page.bring_to_front()
    user.go("Arm")
    file_menu(user, "Rename…")
    answer(user, "Rename", "scara")
    other.sees(".problem", "does not exist")
    user.reload()
    assert sorted(path.name for path in folder.glob("*.yaml")) == [STUDY, "scara.yaml"]
    user.sees(".arm-list", "scara.yaml")


def test_an_arm_does_not_start_while_its_file_is_unsaved(driver, folder):
    expect(driver.button("File")).to_be_disabled()
    motors_off(driver)
    driver.press("New")
    driver.sees(".cm-content", "version")
    saved = (folder / "arm.yaml").read_text()
    driver.page.route("**/text", lambda route: route.abort())
    driver.page.locator(".cm-content").focus()
    driver.page.keyboard.type("#")
    assert shown(driver).startswith("#" + saved[:10])
    driver.press("Done", "Start")
    driver.sees(".problem", "what you typed in arm.yaml is not saved yet")
    assert driver.text(".state") == "OFF"
    driver.page.unroute("**/text")
    holds(driver, folder / "arm.yaml", "#" + saved)
    file_menu(driver, "Get the starter back…")
    answer(driver, "Replace")
    holds(driver, folder / "arm.yaml", saved)
