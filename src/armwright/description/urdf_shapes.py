"""A URDF link's <visual> and <collision> elements."""

from __future__ import annotations

from armwright.description.package_paths import Finder
from armwright.description.shapes import Mesh, Shape
from armwright.description.urdf_notes import Notes, origin
from armwright.errors import InputError, quoted, suggest
from armwright.parsing.xml_file import Element

_TYPES = ("box", "cylinder", "capsule", "sphere", "mesh")


class ShapeReader:
    def __init__(self, robot: Element, finder: Finder, notes: Notes) -> None:
        self._finder = finder
        self._notes = notes
        self._meshes: dict[tuple[str, tuple[float, ...]], Mesh] = {}
        self._colours = {
            element.attributes.get("name"): element.all("color")
            for element in robot.descendants()
            if element.tag == "material" and element.all("color")
        }

    def visual(self, link: Element) -> tuple[Shape, ...]:
        shapes = (self._readable(element) for element in link.all("visual"))
        return tuple(shape for shape in shapes if shape)

    def collision(self, link: Element) -> tuple[Shape, ...]:
        """An unreadable shape counts as a missing mesh, so that no check passes without it."""
        shapes = []
        for element in link.all("collision"):
            unknown = Mesh(f"(the unreadable shape on line {element.place.line})")
            shapes.append(self._readable(element) or Shape("mesh", mesh=unknown))
        return tuple(shapes)

    def _readable(self, element: Element) -> Shape | None:
        try:
            return self._shape(element)
        except InputError as error:
            self._notes.warnings.append(f"{error} The <{element.tag}> is left out")
            self._notes.left_out.append(f"unreadable <{element.tag}>")
            return None

    def _shape(self, element: Element) -> Shape:
        X_LS = origin(element, self._notes)
        geometry = self._notes.required(element, "geometry")
        if not geometry.children:
            raise geometry.error("holds no shape", "Give it exactly one.")
        if len(geometry.children) > 1:
            self._notes.warn(geometry, "it holds more than one shape, and the first is used")
            self._notes.left_out.append("further shapes of a <geometry>")
        solid = geometry.children[0]
        rgba = self._colour(element)
        if solid.tag == "mesh":
            return Shape("mesh", (), X_LS, self._mesh(solid), rgba)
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
        return Shape(solid.tag, tuple(max(half, 1e-9) for half in size), X_LS, None, rgba)

    def _mesh(self, element: Element) -> Mesh:
        key = reference, scale = element.text("filename"), tuple(element.numbers("scale", 3, 1.0))
        if key not in self._meshes:
            path = self._finder.mesh(reference)
            self._meshes[key] = Mesh(
                reference,
                path,
                scale,
                None,
                path is not None and self._finder.is_foreign(reference),
            )
        return self._meshes[key]

    def _colour(self, element: Element) -> tuple[float, ...] | None:
        for material in element.all("material"):
            name = material.attributes.get("name")
            for colour in material.all("color") or self._colours.get(name, []):
                try:
                    return tuple(colour.numbers("rgba", 4))
                except InputError:
                    self._notes.left_out.append("unreadable <color>")
        return None
