"""A URDF link's <visual> and <collision> elements."""

from __future__ import annotations

from armwright.compiler import Array
from armwright.description.finding import Finder
from armwright.description.shapes import Mesh, Shape
from armwright.parsing import Element, quoted, suggest

_TYPES = ("box", "cylinder", "capsule", "sphere", "mesh")


class ShapeReader:
    def __init__(self, robot: Element, finder: Finder) -> None:
        self._finder = finder
        self._meshes: dict[tuple[str, tuple[float, ...]], Mesh] = {}
        self._colours = {
            element.attributes.get("name"): colour
            for element in robot.descendants()
            if element.tag == "material" and (colour := element.one("color"))
        }

    def shape(self, element: Element, X_LS: Array) -> Shape:
        geometry = element.required("geometry")
        if len(geometry.children) != 1:
            raise geometry.error(f"holds {len(geometry.children)} shapes", "Give it exactly one.")
        solid, rgba = geometry.children[0], self._colour(element)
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
            if colour := material.one("color") or self._colours.get(
                material.attributes.get("name")
            ):
                return tuple(colour.numbers("rgba", 4))
        return None
