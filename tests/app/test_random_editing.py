"""Hundreds of random edits, undos, switches, reloads, second tabs, stalls and restarts.

Every file must end as the user last saw it. Where two people changed it at once, each one's text
must be in the file or in another that a notice names.
"""

import collections
import json
import os
import random
import re
import signal

import pytest
from support.editing import SHOWN, go_to_the_end, round_trip, sees_text, shown, study_text

NAMES = ("a.yaml", "b.yaml", "c.yaml")
SEEDS = range(int(os.environ.get("ARMWRIGHT_EDITING_SEEDS", "1")))
if len(SEEDS) > 1:  # It takes Firefox too long for every run.
    pytestmark = pytest.mark.firefox
EDITS = {"type": 100, "rub_out": 30, "undo": 50, "redo": 15}
OTHERS = {
    "switch_file": 24,
    "switch_tab": 10,
    "change_on_disk": 6,
    "reload": 5,
    "open_or_close_a_tab": 5,
    "stall": 8,
    "restart": 3,
}
ELSEWHERE = "another editor"


@pytest.fixture
def folder(folder):
    for name in NAMES:
        (folder / name).write_text(study_text(name[0]) + "#")
    memory = {"version": 1, "opened": {"study": NAMES[0]}}
    (folder / ".armwright.json").write_text(json.dumps(memory))
    return folder


class Person:
    """`seen` has, for each file, the text that each tab or other editor last left in it."""

    def __init__(self, rng, visit, server):
        self.rng = rng
        self.visit = visit
        self.server = server
        self.folder = server.folder
        self.seen = {name: {ELSEWHERE: (self.folder / name).read_text()} for name in NAMES}
        self.counts = collections.Counter()
        self.names = {}
        self.is_cut_off = False
        self.tab = self.new_tab()

    def act(self, action):
        self.counts[action] += 1
        getattr(self, action)()

    def word(self, name):
        """Each starts with its file's letter, so that one in the wrong file stands out."""
        return f" {name[0]}{self.rng.randrange(100)}"

    def type(self):
        self.edit(lambda keyboard: keyboard.type(self.word(self.names[self.tab])))

    def rub_out(self):
        self.edit(lambda keyboard: keyboard.press("Backspace"))

    def undo(self):
        self.edit(lambda keyboard: keyboard.press("Control+z"))

    def redo(self):
        self.edit(lambda keyboard: keyboard.press("Control+y"))

    def edit(self, action):
        """A tab never waits for its own last change to be saved."""
        tab = self.tab
        name = self.names[tab]
        if not self.is_cut_off and set(self.seen[name]) != {tab}:
            self.check(name)
        before = shown(tab)
        go_to_the_end(tab)
        action(tab.page.keyboard)
        after = shown(tab)
        if after != before:
            self.leave(name, tab, after)

    def leave(self, name, who, text):
        if not self.is_cut_off:
            self.seen[name].clear()
        self.seen[name].pop("before the outage", None)
        self.seen[name][who] = text

    def change_on_disk(self):
        name = self.names[self.tab]
        if not self.is_cut_off:
            self.check(name)
        text = (self.folder / name).read_text() + self.word(name)
        draft = self.folder / ".draft"
        draft.write_text(text)
        draft.replace(self.folder / name)
        self.leave(name, ELSEWHERE, text)

    def switch_file(self):
        self.open(self.rng.choice([x for x in NAMES if x != self.names[self.tab]]))

    def open(self, name):
        self.tab.choose("Study", name)
        self.tab.page.locator(".q-menu").wait_for(state="detached")
        self.arrive(self.tab, name)

    def switch_tab(self):
        self.look_at(self.rng.choice(list(self.names)))

    def look_at(self, tab):
        self.tab = tab
        tab.page.bring_to_front()

    def reload(self):
        self.tab.reload()
        self.arrive(self.tab)

    def open_or_close_a_tab(self):
        if len(self.names) == 1:
            self.tab = self.new_tab()
        else:
            self.close(self.tab)
            self.switch_tab()

    def new_tab(self):
        tab = self.visit("/verify")
        self.arrive(tab)
        return tab

    def close(self, tab):
        tab.page.close()
        del self.names[tab]

    def arrive(self, tab, name=None):
        """The very first text that an editor shows must be the latest."""
        name = name or re.search(r"\S+\.yaml", tab.text(".code .q-select"))[0]
        self.names[tab] = name
        tab.page.locator(f".cm-content[data-file='{name}']").wait_for()
        if len(self.seen[name]) == 1:
            assert tab.page.evaluate(SHOWN) in self.seen[name].values()

    def stall(self):
        is_contested = self.before_outage()
        with self.server.stalled():
            self.work_through_outage(is_contested)
        for tab in self.names:
            round_trip(tab)
        self.check_all()

    def restart(self):
        """The app is killed only while idle: one that dies as it answers may keep a spare copy."""
        is_contested = self.before_outage()
        self.server.stop(signal.SIGKILL if is_contested else signal.SIGINT)
        self.work_through_outage(is_contested)
        for tab in list(self.names):
            self.close(tab)
        self.server.start_again()
        self.tab = self.new_tab()
        self.check_all()

    def before_outage(self):
        """In two of three outages, two tabs and another editor all change one file."""
        is_contested = (self.counts["stall"] + self.counts["restart"]) % 3 > 0
        if not is_contested:
            self.type()
            return False
        if len(self.names) == 1:
            self.tab = self.new_tab()
        name = self.names[self.tab]
        for tab in [tab for tab, other in self.names.items() if other != name]:
            self.look_at(tab)
            self.open(name)
        self.check_all()
        self.seen[name] = {"before the outage": (self.folder / name).read_text()}
        return True

    def work_through_outage(self, is_contested):
        self.is_cut_off = True
        actions = ["type", "type", "type", "undo", "rub_out"]
        if is_contested:
            actions += ["switch_tab", "switch_tab", "switch_tab", "change_on_disk"]
        for action in self.rng.sample(actions, len(actions)):
            self.act(action)
        self.is_cut_off = False

    def check(self, name):
        """Wait until the file and every tab agree, and see that nobody's text is gone."""
        path = self.folder / name
        texts = set(self.seen[name].values())

        def new_copies():
            copies = self.folder.glob(f"{path.stem}-other*")
            return {copy.name: copy.read_text() for copy in copies}

        if len(texts) == 1:
            self.tab.until(lambda: {path.read_text()} == texts)
        for tab in self.names:
            tab.until(lambda tab=tab: not tab.page.evaluate("drafts.unsavedNames().length"))
        copies = new_copies()
        assert path.read_text() in texts
        assert texts <= {path.read_text(), *copies.values()}
        assert len(texts) > 1 or not copies
        for copy in copies:
            self.tab.sees(".saving-notices", f"is now {copy}.")
            self.counts["kept beside"] += 1
            (self.folder / copy).unlink()
        if copies:
            self.tab.press("OK")
            round_trip(self.tab)
        text = path.read_text()
        assert set(re.findall(r" ([abc])\d", text)) <= {name[0]}
        for tab in [tab for tab, other in self.names.items() if other == name]:
            sees_text(tab, text)
        self.seen[name] = {self.tab: text}

    def check_all(self):
        for name in NAMES:
            self.check(name)


@pytest.mark.parametrize("seed", SEEDS)
def test_every_file_ends_as_it_was_last_seen(seed, small_views, visit, server):
    rng = random.Random(seed)
    person = Person(rng, visit, server)
    actions = [action for action, count in (EDITS | OTHERS).items() for _ in range(count)]
    rng.shuffle(actions)
    for action in actions:
        person.act(action)
    person.check_all()
    print(dict(person.counts))
    assert person.counts.total() > 300
    assert person.counts["kept beside"] >= 3
