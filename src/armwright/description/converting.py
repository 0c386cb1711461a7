"""Writing a description as URDF or MJCF."""

from __future__ import annotations

from pathlib import Path

from armwright.description.mjcf_writer import MjcfOutput
from armwright.description.model import Description
from armwright.description.urdf_writer import UrdfOutput
from armwright.description.writing import obj_text
from armwright.parsing import Place, check_output, write_output, xml_bytes


def write_description(arm: Description, path: Path) -> list[str]:
    """The path's ending picks the format. Gives a warning for each thing that it can't hold."""
    check_output(path, (".urdf", ".xml", ".mjcf"))
    if path.resolve() in map(Path.resolve, arm.files):
        raise Place(str(path)).error("is the file that the arm is read from", "Write to another.")
    is_urdf = path.suffix.casefold() == ".urdf"
    output = UrdfOutput(arm, path, "URDF") if is_urdf else MjcfOutput(arm, path, "MJCF")
    content = xml_bytes(output.root())
    for mesh, file in output.meshes.items():
        write_output(file, obj_text(mesh), make_folder=True)
    write_output(path, content)
    return output.warnings
