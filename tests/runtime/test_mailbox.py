"""The control loop's end of the channel to its parent."""

import os

from armwright.processes.channel import Channel
from armwright.runtime.live.mailbox import Mailbox


def test_a_request_to_end_that_comes_while_a_tick_takes_its_messages_is_kept(monkeypatch):
    read_end, write_end = os.pipe()
    with os.fdopen(read_end, "rb") as incoming, os.fdopen(write_end, "wb") as outgoing:
        mailbox = Mailbox(Channel(incoming, outgoing))
        parent_pid = os.getppid()

        def interrupted_getppid():
            mailbox.is_ending = True  # As the handler of SIGTERM does, or the reader thread.
            return parent_pid

        monkeypatch.setattr(os, "getppid", interrupted_getppid)
        mailbox.take()
        assert mailbox.is_ending
        mailbox.close()
