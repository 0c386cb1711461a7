"""A URDF link's <visual> and <collision> elements."""

from __future__ import annotations

from armwright.description.package_paths import PathFinder
from armwright.description.shapes import Mesh, Shape
from armwright.description.urdf_notes import Notes, read_origin
from armwright.errors import InputError, quoted, suggest
from armwright.parsing.xml_file import Element

_TYPES = ("box", "cylinder", "capsule", "sphere", "mesh")
_LEAST_SIZE = 1e-9  # In m. A size of zero is raised to this.


class ShapeReader:
    """Reads the shapes of one robot's links, which share its named colours and its meshes."""

    def __init__(self, robot: Element, finder: PathFinder, notes: Notes) -> None:
        self._finder = finder
        self._notes = notes
        self._meshes: dict[tuple[str, tuple[float, ...]], Mesh] = {}
        self._colours = {
            element.attributes.get("name"): element.all("color")
            for element in robot.descendants()
            if element.tag == "material" and element.all("color")
        }

    def visual(self, link: Element) -> tuple[Shape, ...]:
        """Return a link's visual shapes, without any that can't be read."""
        shapes = (self._shape_if_readable(element) for element in link.all("visual"))
        return tuple(shape for shape in shapes if shape)

    def collision(self, link: Element) -> tuple[Shape, ...]:
        """Return a link's collision shapes.

        An unreadable shape counts as a missing mesh, so that no check passes without it.
        """
        shapes = []
        for element in link.all("collision"):
            unknown = Mesh(f"(the unreadable shape on line {element.place.line})")
            shapes.append(self._shape_if_readable(element) or Shape("mesh", mesh=unknown))
        return tuple(shapes)

    def _shape_if_readable(self, element: Element) -> Shape | None:
        try:
            return self._shape(element)
        except InputError as error:
            self._notes.warnings.append(f"{error} The <{element.tag}> is left out")
            self._notes.left_out.append(f"unreadable <{element.tag}>")
            return None

    def _shape(self, element: Element) -> Shape:
        X_LS = read_origin(element, self._notes)
        geometry = self._notes.required(element, "geometry")
        if not geometry.children:
            raise geometry.error("holds no shape", "Give it exactly one.")
        if len(geometry.children) > 1:
            self._notes.warn(geometry, "it holds more than one shape, and the first is used")
            self._notes.left_out.append("further shapes of a <geometry>")
        solid = geometry.children[0]
        rgba = self._colour(element)
        if solid.tag == "mesh":
            return Shape("mesh", X_LS=X_LS, mesh=self._mesh(solid), rgba=rgba)
        if solid.tag == "box":
            size = [edge / 2 for edge in solid.numbers("size", 3)]
        elif solid.tag == "sphere":
            size = [solid.number("radius")]
        elif solid.tag in _TYPES:
            size = [solid.number("radius"), solid.number("length") / 2]
        else:
            raise solid.error(f"unknown shape {quoted(solid.tag)}", suggest(solid.tag, _TYPES))
        if min(size) < 0:
            raise solid.error("has a negative size", "Give zero or more.")
        return Shape(solid.tag, tuple(max(half, _LEAST_SIZE) for half in size), X_LS, rgba=rgba)

    def _mesh(self, element: Element) -> Mesh:
        reference = element.text("filename")
        scale = tuple(element.numbers("scale", 3, 1.0))
        key = (reference, scale)
        if key not in self._meshes:
            path = self._finder.mesh(reference)
            is_stand_in = path is not None and self._finder.is_foreign(reference)
            self._meshes[key] = Mesh(reference, path, scale, is_stand_in=is_stand_in)
        return self._meshes[key]

    def _colour(self, element: Element) -> tuple[float, ...] | None:
        """Return the colour of a shape's material, which another <material> may define."""
        for material in element.all("material"):
            name = material.attributes.get("name")
            for colour in material.all("color") or self._colours.get(name, []):
                try:
                    return tuple(colour.numbers("rgba", 4))
                except InputError:
                    self._notes.left_out.append("unreadable <color>")
        return None
