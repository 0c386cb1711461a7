"""What is typed reaches its own file, and no other, whatever happens to the connection."""

import json
import signal

import pytest
from playwright.sync_api import expect
from support.editing import (
    go_to_the_end,
    holds,
    round_trip,
    sees_text,
    shown,
    study_text,
)

pytestmark = pytest.mark.usefixtures("small_views")
FIRST = study_text("first")
SECOND = study_text("second")


@pytest.fixture
def folder(folder):
    (folder / "a.yaml").write_text(FIRST)
    (folder / "b.yaml").write_text(SECOND)
    memory = {"version": 1, "opened": {"study": "a.yaml", "program": "a.mc"}}
    (folder / ".armwright.json").write_text(json.dumps(memory))
    (folder / "a.mc").write_text("// first\n")
    (folder / "b.mc").write_text("// second\n")
    return folder


@pytest.fixture
def user(visit):
    user = visit("/verify")
    sees_text(user, FIRST)
    go_to_the_end(user)
    return user


@pytest.mark.firefox
def test_undo_does_not_reach_into_the_file_that_was_open_before(user, folder):
    for page, label, suffix in (("Verify", "Study", "yaml"), ("Paint", "Program", "mc")):
        first = folder / f"a.{suffix}"
        second = folder / f"b.{suffix}"
        before = first.read_text()
        other = second.read_text()
        user.go(page)
        sees_text(user, before)
        go_to_the_end(user)
        user.page.keyboard.type("x")
        user.choose(label, second.name)
        sees_text(user, other)
        go_to_the_end(user)
        for _ in range(3):
            user.page.keyboard.press("Control+z")
        assert shown(user) == other
        user.page.keyboard.type("y")
        holds(user, second, other + "y")
        user.page.keyboard.press("Control+z")
        holds(user, second, other)
        assert first.read_text() == before + "x"


def test_typing_through_a_stall_of_nine_seconds_is_kept_and_not_called_saved(user, server, folder):
    typed = "# one two three four five six"
    with server.stalled():
        user.page.keyboard.type(typed, delay=9000 / len(typed))
        header = user.text(".folder")
    user.page.keyboard.type(" seven eight nine", delay=100)
    holds(user, folder / "a.yaml", FIRST + typed + " seven eight nine")
    assert "Not saved yet" in header
    user.sees(".folder", "Saved as you work")
    assert not list(folder.glob("*other*"))


@pytest.mark.firefox
def test_typing_while_the_app_restarts_is_saved_by_any_page_of_the_next(
    user, server, visit, folder
):
    server.stop(signal.SIGKILL)
    user.page.keyboard.type("# typed for nobody")
    server.start_again()
    user.sees("body", "Open the address")
    later = visit("/")
    holds(later, folder / "a.yaml", FIRST + "# typed for nobody")


class TestOffline:
    @pytest.fixture
    def context_options(self, relay):
        return {"proxy": relay.proxy}

    def test_typing_is_saved_when_the_link_returns_and_goes_on(self, user, relay, folder):
        user.page.evaluate("window.isFirstLoad = true")
        relay.cut()
        user.page.wait_for_function("!window.socket.connected")
        user.page.keyboard.type("# offline")
        user.page.wait_for_timeout(3500)  # The app gives the page up, so it has to reload.
        relay.restore()
        user.page.wait_for_function("!window.isFirstLoad && document.querySelector('.cm-line')")
        assert shown(user) == FIRST + "# offline"
        user.page.keyboard.type(" and on")  # The cursor is where it was.
        holds(user, folder / "a.yaml", FIRST + "# offline and on")

    def test_a_cell_is_typed_again_unless_it_has_changed_since(self, visit, relay, folder):
        user = visit("/")
        arm = folder / "my-arm.yaml"
        user.type("a 2", "3.25")
        user.until(lambda: "3.25" in arm.read_text())
        user.sees(".folder", "Saved as you work")
        relay.cut()
        user.type("a 1", "17.5")
        user.type("a 2", "8.75")
        user.page.close()
        arm.write_text(arm.read_text().replace("3.25", "4.5"))
        relay.restore()
        later = visit("/")
        later.until(lambda: "17.5" in arm.read_text())
        later.sees(".lost-typing", "8.75")
        assert "4.5" in arm.read_text()
        assert "8.75" not in arm.read_text()


def test_text_left_behind_goes_beside_a_file_that_has_changed_since(user, server, visit, folder):
    server.stop()
    user.page.keyboard.type("# old")
    user.page.close()
    (folder / "a.yaml").write_text(study_text("newer"))
    server.start_again()
    later = visit("/verify")
    later.sees(".saving-notices", "Your text is now a-other.yaml")
    sees_text(later, study_text("newer"))
    assert (folder / "a-other.yaml").read_text() == FIRST + "# old"
    assert (folder / "a.yaml").read_text() == study_text("newer")
    later.press("OK")
    expect(later.page.locator(".saving-notices")).to_be_hidden()


def test_text_is_never_saved_in_another_folder_at_the_same_address(user, server, visit, folder):
    server.stop()
    user.page.keyboard.type("# mine")
    user.page.close()
    server.folder = folder.with_name("elsewhere")
    server.folder.mkdir()
    (server.folder / "a.yaml").write_text(FIRST)
    server.start_again()
    later = visit("/verify")
    later.sees(".stuck", f"when you next start the app in {folder}")
    later.choose("Study", "a.yaml")
    sees_text(later, FIRST)
    download = later.download(lambda: later.press("Download it"))
    assert download == ("a.yaml", f"{FIRST}# mine".encode())
    assert [path.read_text() for path in server.folder.glob("a*.yaml")] == [FIRST]


def test_a_change_on_disk_is_followed_or_else_kept_beside_what_is_typed(user, server, folder):
    path = folder / "a.yaml"
    path.write_bytes(b"# From another editor.\r\n")
    sees_text(user, "# From another editor.\n")
    user.page.keyboard.press("Control+z")
    assert shown(user) == "# From another editor.\n"
    go_to_the_end(user)
    with server.stalled():
        path.write_text("# Theirs.\n")
        user.page.keyboard.type("# Mine.")
    holds(user, path, "# From another editor.\n# Mine.")
    user.sees(".saving-notices", "That version is now a-other.yaml")
    assert (folder / "a-other.yaml").read_text() == "# Theirs.\n"


def test_text_that_cannot_be_saved_says_so_and_is_not_run(user, folder):
    (folder / "a.yaml").unlink()
    user.sees(".editor .problem", "no longer on disk")
    (folder / "a.yaml").mkdir()
    user.page.keyboard.type("# waiting")
    user.sees(".stuck", "is a folder")
    user.sees(".folder", "Not saved")
    user.press("Run")
    user.sees(".problem", "What you typed in a.yaml is not saved")
    user.choose("Study", "b.yaml")
    sees_text(user, SECOND)
    (folder / "a.yaml").rmdir()
    holds(user, folder / "a.yaml", FIRST + "# waiting")
    round_trip(user)
    assert (folder / "b.yaml").read_text() == SECOND
