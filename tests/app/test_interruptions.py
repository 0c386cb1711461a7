"""A page that closes, a second Ctrl-C, or other slow work, in the middle of something."""

import signal
import socket
import time

import pytest
from support import driving
from support.editing import file_menu
from support.own_drivers import write_arm_with_driver

# When the app loads it, it takes all of the app's shared threads for as long as `hold` is there.
DRIVER = """\
import pathlib
import sys
import time


def hold():
    while pathlib.Path("hold").exists():
        time.sleep(0.1)


if "nicegui" in sys.modules and pathlib.Path("hold").exists():
    for _ in range(40):
        sys.modules["nicegui"].run.thread_pool.submit(hold)
    pathlib.Path("held").touch()
pathlib.Path("loaded").touch()
"""
NO_ANSWER = "() => { drafts.deliver = () => new Promise(() => (window.wasAsked = true)); }"


@pytest.fixture
def folder(folder):
    """The Drive page opens at the busy driver's file."""
    write_arm_with_driver(folder, "Still", DRIVER)
    (folder / ".armwright.json").write_text('{"opened": {"teleop": "arm.yaml"}}')
    return folder


def begin_upload(server):
    """Gives the connection, once the app is waiting for the files."""
    host, port = server.host.split(":")
    connection = socket.create_connection((host, int(port)), timeout=60)
    lines = [
        f"POST /arm/files?arm=a&meshes_only=false&{server.query} HTTP/1.1",
        f"Host: {server.host}",
        "Content-Type: multipart/form-data; boundary=b",
        "Content-Length: 1000",
        "Expect: 100-continue",
    ]
    connection.sendall("\r\n".join([*lines, "", ""]).encode())
    assert b"100 Continue" in connection.recv(100)
    return connection


@pytest.mark.slow
def test_uploads_that_are_cut_short_and_a_second_ctrl_c_print_no_traceback(server):
    begin_upload(server).close()
    with begin_upload(server):
        server.process.send_signal(signal.SIGINT)
        time.sleep(0.3)
        server.process.send_signal(signal.SIGINT)
        server.process.wait(60)
    assert "Traceback" not in server.errors
    assert "timeout graceful shutdown exceeded" in server.errors  # It ended in the usual way.


def test_a_page_that_closes_loses_no_change_of_set_up_and_prints_no_error(
    small_views, visit, server, folder
):
    user = visit("/paint")
    user.sees(".cm-content", "Simultaneous equations")
    user.tab("Set-up")
    user.page.evaluate(NO_ANSWER)
    user.type("Tick, s", 0.031)
    user.page.wait_for_function("window.wasAsked")
    user.page.evaluate("window.wasAsked = false")
    file_menu(user, "Download")
    user.page.wait_for_function("window.wasAsked")
    user.page.goto("about:blank")
    user.until(lambda: "tick: 0.031" in (folder / "1-equations.mc").read_text())
    assert "has been deleted" not in server.errors


def test_the_arm_is_started_and_stopped_while_slow_work_has_all_shared_threads(
    small_views, visit, folder
):
    user = visit("/drive")
    user.until((folder / "loaded").exists)
    (folder / "hold").touch()
    try:
        driving.insist(user, "Start", (folder / "held").exists)
        user.sees(".output", "Armed")
        file = folder / "arm.yaml"
        file.write_text(file.read_text() + "# Changed.\n")
        user.sees(".changed", "arm.yaml has changed since Start")
        user.press("Motors off")
        user.sees(".output", "The motors are off.")
    finally:
        (folder / "hold").unlink()
