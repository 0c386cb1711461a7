"""The checksums of a running arm's input files, to detect later changes."""

from __future__ import annotations

from collections.abc import Mapping

from armwright.app.provenance import changed_inputs, checksums_of
from armwright.app.workspace import Workspace
from armwright.description.drivetrain import OwnDrive
from armwright.files.input_record import InputFiles
from armwright.runtime import Config, load_config
from armwright.runtime.drivers.driver_types import SIMULATED
from armwright.runtime.drivers.drivetrains import free_joints


def load_with_digests(workspace: Workspace, name: str) -> tuple[Config, dict[str, str]]:
    """Load a teleoperation file, and return it with the checksums of all that was read.

    An empty name loads the simulated rover.
    """
    with InputFiles().recording() as inputs:
        config = load_config(workspace.path(name) if name else None)
        for joint in free_joints(config.arm):
            if isinstance(joint.drive, OwnDrive) and config.driver.type in SIMULATED:
                joint.drive.code.load()  # What it imports is an input too.
    return config, checksums_of(workspace, name, inputs)


def first_changed(workspace: Workspace, name: str, digests: Mapping[str, str]) -> str:
    """Return an input of the file `name` that differs now, or "". It may read large files."""
    return next(iter(changed_inputs(workspace, name, digests)), "")
