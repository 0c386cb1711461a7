"""Loading an arm for the Arm page, with its errors and its missing meshes."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass, field
from pathlib import Path

from armwright.app.components.drawing import Drawing
from armwright.app.file_kinds import YAML_SUFFIXES
from armwright.app.workspace import Workspace
from armwright.description import bundled_arms
from armwright.description.named_meshes import named_meshes
from armwright.errors import InputError
from armwright.files.input_record import InputFiles
from armwright.mechanics import Arm, load_arm
from armwright.mechanics.arm import description_of, model_of


@dataclass
class LoadedArm:
    """An arm's drawing, or else the reason why it has none."""

    drawing: Drawing | None = None
    error: InputError | None = None
    missing_meshes: list[str] = field(default_factory=list)
    sources: list[Path] = field(default_factory=list)
    """Other files, existing or missing, whose change requires reloading the arm."""


def load(workspace: Workspace, name: str) -> LoadedArm:
    """Load a bundled arm or a file of the folder. This reads its meshes, so it may be slow."""
    loaded = LoadedArm()
    inputs = InputFiles()
    try:
        with inputs.recording():
            arm = load_arm(name if name in bundled_arms() else workspace.path(name))
        drawing = Drawing(arm)
    except InputError as error:
        loaded.error = error
        # The cure may be a file that was looked for in vain, such as an obstacle's mesh.
        loaded.sources += [path for path in inputs.sightings if path.suffix]
        errors = [error]
    else:
        loaded.drawing = drawing
        loaded.missing_meshes = drawing.missing_meshes
        loaded.sources += description_of(drawing.arm).files[1:]
        loaded.sources += _yaml_inputs(drawing.arm, workspace)
        loaded.sources += _obstacle_meshes(drawing.arm)
        errors = list(drawing.unreadable_meshes.values())
    loaded.sources += [Path(each.file) for each in errors if each.file]
    if loaded.error or loaded.missing_meshes:  # MJCF may take its masses from its meshes.
        with contextlib.suppress(InputError):
            meshes = named_meshes(workspace.path(name), workspace.folder)
            places = {mesh.reference: mesh.free_place for mesh in meshes if mesh.free_place}
            loaded.sources += places.values()
            loaded.missing_meshes = loaded.missing_meshes or list(places)
    loaded.sources = [path for path in loaded.sources if path != workspace.folder / name]
    return loaded


def _obstacle_meshes(arm: Arm) -> list[Path]:
    meshes = [obstacle.shape.mesh for obstacle in description_of(arm).obstacles]
    return [mesh.path for mesh in meshes if mesh and mesh.path]


def _yaml_inputs(arm: Arm, workspace: Workspace) -> list[Path]:
    """Return the folder's YAML files that an arm was read from, such as those of its actuators."""
    return [
        path
        for path in model_of(arm).inputs
        if path.suffix.lower() in YAML_SUFFIXES and path.is_relative_to(workspace.folder)
    ]
