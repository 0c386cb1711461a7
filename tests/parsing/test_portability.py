"""What Windows does differently. These tests run on any system."""

import ntpath
import os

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
