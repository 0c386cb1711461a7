"""The address to which the Arm page sends the files that a user opens."""

from __future__ import annotations

import contextlib
import json
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import IO, TypedDict

from fastapi import Request
from nicegui import app, run
from starlette.datastructures import UploadFile
from starlette.requests import ClientDisconnect

from armwright.app.arm.meshes import add_meshes, mesh_files
from armwright.app.arm.packages import add_package, arm_files, best_arm, is_copy
from armwright.app.arm.uploads import MAX_FILES, Upload
from armwright.app.workspace import Workspace
from armwright.errors import InputError
from armwright.files.reading import MEGABYTE

_UPLOAD_LOCK = threading.Lock()  # Two tabs must not both find the same folder free.


class UploadResult(TypedDict, total=False):
    """The arm to show and what to say of it, or else why nothing was opened."""

    arm: str
    note: str
    problem: str


def add_upload_route(workspace: Workspace) -> None:
    """Serve `/arm/files`, to which `picker.js` posts the files that a user has chosen."""

    @app.post("/arm/files", response_model=None)
    async def receive(request: Request, arm: str, meshes_only: bool) -> UploadResult | None:
        """Open a form's files. It has each `file`, and `paths`, a JSON list of their paths."""
        try:
            async with request.form(max_files=MAX_FILES, max_part_size=8 * MEGABYTE) as form:
                uploads = form.getlist("file")
                contents = [each.file for each in uploads if isinstance(each, UploadFile)]
                files = list(zip(json.loads(str(form["paths"])), contents, strict=True))
                return await run.io_bound(open_files, workspace, files, arm, meshes_only)
        except ClientDisconnect:  # The page was closed before all the files had come.
            return None
        except InputError as error:
            return UploadResult(problem=workspace.error_text(error))


def open_files(
    workspace: Workspace,
    files: Sequence[tuple[str, IO[bytes]]],
    arm: str,
    meshes_only: bool = False,
) -> UploadResult:
    """Copy in an arm with all that came with it, or else meshes for the arm that is open.

    Args:
        workspace: The working folder.
        files: Each file's relative path and content. A zip is unpacked.
        arm: The name of the arm that is open.
        meshes_only: Take only that arm's meshes, even if there are arms among the files.
    """
    with _UPLOAD_LOCK, tempfile.TemporaryDirectory() as scratch:
        try:
            upload = Upload(Path(scratch), files)
            arms = [] if meshes_only else arm_files(upload)
            if arms:
                return _open_package(workspace, upload, arms, arm)
            return _open_meshes(workspace, upload, arm)
        except OSError as error:
            raise InputError(
                f"The files can't be copied in ({error.strerror})",
                "Check their names, and the working folder's permissions.",
            ) from None


def _open_package(
    workspace: Workspace, upload: Upload, arms: list[PurePosixPath], shown: str
) -> UploadResult:
    """Copy in a package, and open its copy of the arm that is shown, or else its best arm."""
    names = add_package(workspace, upload, arms)
    copies = []
    if workspace.has(shown):
        copies = [name for name in names if is_copy(workspace.path(name), workspace.path(shown))]
    name = copies[0] if copies else best_arm(workspace, names)
    with contextlib.suppress(InputError):  # The page will say what is wrong with the arm.
        add_meshes(workspace, name, upload)
    note = f"Opened {name}."
    if len(names) > 1:
        note += f" It is one of {len(names)} arm files there. The others are in the Arm list."
    return UploadResult(arm=name, note=note)


def _open_meshes(workspace: Workspace, upload: Upload, name: str) -> UploadResult:
    """Add an upload's meshes to the arm `name`, or raise `InputError` if none is of use."""
    if not mesh_files(upload):
        raise InputError(
            "None of these is an arm or a mesh",
            "Choose a URDF, a xacro, an MJCF or an arm file, or STL, OBJ or DAE meshes.",
        )
    count, ambiguous = add_meshes(workspace, name, upload) if workspace.has(name) else (0, [])
    advice = ""
    if ambiguous:
        advice = (
            f"The names alone don't tell which file is {ambiguous[0]}. "
            "Add the folder that holds them all, or a zip of it."
        )
    if count == 0:
        raise InputError(
            f"No mesh was added to {name}",
            advice or "It lacks none of these, and a mesh that is there is never replaced.",
        )
    meshes = "mesh" if count == 1 else "meshes"
    return UploadResult(arm=name, note=f"Added {count} {meshes} to {name}. {advice}".strip())
