"""Writing a description as URDF or MJCF."""

from __future__ import annotations

from pathlib import Path

from armwright.description.mjcf_writer import MjcfOutput
from armwright.description.model import Description
from armwright.description.urdf_writer import UrdfOutput
from armwright.description.xml_writer import holds, obj_text
from armwright.files.encoders import xml_bytes
from armwright.files.input_record import InputFiles
from armwright.files.writing import check_output, write_outputs


def write_description(arm: Description, path: Path, inputs: InputFiles) -> list[str]:
    """The path's ending picks the format. Gives a warning for each thing that it can't hold.

    The file and its meshes are written together or not at all, and none over one of the `inputs`.
    """
    check_output(path, (".urdf", ".xml", ".mjcf"), inputs)
    is_urdf = path.suffix.casefold() == ".urdf"
    output = UrdfOutput(arm, path, "URDF") if is_urdf else MjcfOutput(arm, path, "MJCF")
    content = xml_bytes(output.root())
    meshes = {file: obj_text(mesh) for mesh, file in output.meshes.items()}
    new_meshes = {file: text for file, text in meshes.items() if not holds(file, text)}
    write_outputs(new_meshes | {path: content}, make_folder=True, inputs=inputs)
    return output.warnings
