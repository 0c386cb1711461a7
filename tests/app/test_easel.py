import pytest

from armwright.app.paint.easel import SETUP, Easel
from armwright.app.workspace import Workspace
from armwright.parsing import InputError


def test_a_change_never_spoils_a_sound_set_up_and_a_spoilt_one_is_mended_key_by_key(folder):
    easel, file = Easel(Workspace(folder)), folder / SETUP
    assert easel.change({"tick": 0.04}).tick == 0.04

    file.write_text(sound := "version: 1\ntick:   0.02  # Mine.\n")
    with pytest.raises(InputError, match="tick"):
        easel.change({"tick": 5})
    assert (file.read_text(), easel.setup.tick) == (sound, 0.02)

    file.write_text("version: 1\ntick: 5\ncanvas: {shape: round}\n")
    with pytest.raises(InputError, match="round"):
        easel.change({"tick": 0.1})
    assert easel.change({"canvas.shape": "flat"}).tick == 0.1
