"""What Windows does differently. These tests run on any system."""

import ntpath
import os
import subprocess

from armwright.processes.child import start_process
from armwright.verification.tuning.study_text import with_paths


def test_a_study_saved_on_another_drive_names_its_files_in_full(write, monkeypatch):
    arm = write("project/arm.yaml", "")
    elsewhere = arm.parents[1] / "elsewhere"
    assert with_paths("arm: arm.yaml", arm.parent, elsewhere) == 'arm: "../project/arm.yaml"'

    relpath = ntpath.relpath
    with monkeypatch.context() as patch:
        patch.setattr(os.path, "relpath", lambda *_: relpath(r"C:\project", r"D:\elsewhere"))
        moved = with_paths("arm: arm.yaml", arm.parent, elsewhere)
    assert moved == f'arm: "{arm.resolve().as_posix()}"'


def test_a_started_process_is_kept_from_ctrl_c_on_windows_too(monkeypatch):
    monkeypatch.setattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0x200, raising=False)
    monkeypatch.setattr(subprocess, "Popen", lambda command, **options: options)
    assert start_process("armwright.lab.process").get("creationflags") == 0x200


LISTENER = """
import os
from armwright.parsing import take_standard_input

def main():
    source = take_standard_input()
    print(os.read(0, 100), source.read(), end="")
"""


def test_the_parents_pipe_is_taken_off_standard_input(write, monkeypatch):
    monkeypatch.syspath_prepend(write("listener.py", LISTENER).parent)
    assert start_process("listener").communicate(b"job")[0] == b"b'' b'job'"
