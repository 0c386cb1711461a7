"""Loading a user's class, and undoing what it changes outside its state."""

from collections import Counter

import pytest

from armwright import InputError
from armwright.errors import Place
from armwright.parsing.entry import Entry
from armwright.user_code.hidden_state import StateSnapshot
from armwright.user_code.loader import load_class


def test_restoring_a_counter_sets_its_counts_and_does_not_add_to_them():
    calls = Counter(step=2)
    snapshot = StateSnapshot(calls)
    calls.update(["step", "other"])
    snapshot.restore()
    assert calls == {"step": 2} and snapshot.changed() is None


@pytest.mark.parametrize(("options", "word"), [({}, "law"), ({"what": "metric"}, "metric")])
def test_an_error_in_a_users_file_says_what_the_code_is(write, options, word):
    path = write("mine.py", "\n1 / 0")
    with pytest.raises(InputError, match=f"mine.py:2: .* Mend the {word}'s code at this line"):
        load_class(path, Entry("mine.py:Mine", Place()), **options)
