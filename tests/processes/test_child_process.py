"""The channel between a parent and its child. The tests of what Windows needs run on any system."""

import subprocess
from unittest import mock

import pytest

from armwright.processes.channel import ChannelClosedError
from armwright.processes.child import ChildProcess

CHILD = """\
import os, sys, time
from armwright.processes.parent import connect_to_parent

def main():
    parent = connect_to_parent({options})
    {body}
"""
ECHO = "for message in parent.messages(): parent.send(message)"


@pytest.fixture
def start(write, monkeypatch):
    children = []

    def start(body, options=""):
        path = write("the_child.py", CHILD.format(body=body, options=options))
        monkeypatch.syspath_prepend(path.parent)
        children.append(ChildProcess("the_child"))
        return children[-1]

    yield start
    for child in children:
        child.kill()
        child.close()
        child.wait()


def test_messages_keep_their_order_and_closing_ends_the_child(start):
    child = start(ECHO)
    for message in (1, None, "three"):
        child.send(message)
    child.stop_sending()
    assert list(child.messages()) == [1, None, "three"]
    assert child.wait() == 0


def test_a_message_that_cannot_be_pickled_leaves_the_channel_whole(start):
    child = start(ECHO)
    with pytest.raises(TypeError, match="generator"):
        child.send([bytes(200_000), (n for n in ())])
    child.send("next")
    assert child.receive() == "next"


def test_a_child_that_has_ended_drops_what_is_sent_and_fails_a_receive(start):
    child = start("os._exit(5)")
    assert child.wait() == 5
    child.send("lost")
    with pytest.raises(ChannelClosedError):
        child.receive()
    child.close()
    child.send("lost too")


def test_a_child_that_does_not_end_in_time_is_killed(start):
    assert start("time.sleep(600)").wait(kill_after=0.1) != 0


@pytest.mark.parametrize(("options", "shown"), [("", "noise"), ("discard_output=True", "")])
def test_what_the_child_prints_stays_out_of_the_channel(start, capfd, options, shown):
    child = start("os.write(1, b'noise'); parent.send('message')", options)
    assert list(child.messages()) == ["message"]
    assert capfd.readouterr() == ("", shown)


def test_the_parents_pipe_is_taken_off_standard_input(start):
    child = start("parent.send((os.read(0, 100), parent.receive()))")
    child.send("job")
    assert child.receive() == (b"", "job")


def test_a_child_is_kept_from_ctrl_c_on_windows_too(monkeypatch):
    monkeypatch.setattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0x200, raising=False)
    with mock.patch.object(subprocess, "Popen") as popen:
        ChildProcess("armwright.lab.process")
    assert popen.call_args.kwargs["creationflags"] == 0x200
