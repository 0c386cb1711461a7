"""Writing a description as URDF or MJCF."""

from __future__ import annotations

from pathlib import Path

from armwright.description.mjcf_writer import MjcfOutput
from armwright.description.model import Description
from armwright.description.urdf_writer import UrdfOutput
from armwright.description.xml_writer import has_content, obj_bytes
from armwright.files.encoders import xml_bytes
from armwright.files.input_record import InputFiles
from armwright.files.writing import check_output, write_outputs


def write_description(arm: Description, path: Path, inputs: InputFiles) -> list[str]:
    """Write an arm, and return a warning for each thing that the format can't hold.

    The path's ending picks the format. The file and its meshes are written together or not at
    all, and none over one of the `inputs`.
    """
    check_output(path, (".urdf", ".xml", ".mjcf"), inputs)
    is_urdf = path.suffix.casefold() == ".urdf"
    output = UrdfOutput(arm, path, "URDF") if is_urdf else MjcfOutput(arm, path, "MJCF")
    content = xml_bytes(output.root())
    meshes = {file: obj_bytes(mesh) for mesh, file in output.meshes.items()}
    new_meshes = {file: obj for file, obj in meshes.items() if not has_content(file, obj)}
    write_outputs(new_meshes | {path: content}, make_folder=True, inputs=inputs)
    return output.warnings
