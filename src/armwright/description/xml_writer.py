"""What the URDF and the MJCF writer share."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from armwright.description.model import Description, Link
from armwright.description.shapes import Mesh, Shape, between
from armwright.errors import InputError


def numbers(*values: Any) -> str:
    """Exact, but for rounding dust."""
    flat = np.concatenate([np.ravel(value) for value in values]).astype(float)
    return " ".join("0" if abs(x) < 1e-15 else repr(x).removesuffix(".0") for x in flat.tolist())


class Output:
    """A file in the making: the meshes that go beside it, and what it can't hold."""

    def __init__(self, arm: Description, path: Path, format_name: str, drawn: bool = True) -> None:
        if not drawn:
            arm = arm.with_links(*(replace(x, visual=(), collision=()) for x in arm.links))
        self.arm, self.path, self._format = arm, path, format_name
        self.meshes: dict[Mesh, Path] = {}
        self._lost: dict[str, list[str]] = defaultdict(list)
        self._names = {*(link.name for link in arm.links), *arm.joints}
        self._drawn = not drawn or any(
            not s.is_missing for x in arm.links for s in (*x.visual, *(x.collision or ()))
        )

    def root(self) -> Element:
        raise NotImplementedError

    def lose(self, what: str, names: Iterable[str]) -> None:
        self._lost[what] += names

    @property
    def warnings(self) -> list[str]:
        return [
            f"{self._format} can't hold {what}: {', '.join(dict.fromkeys(names))}"
            for what, names in self._lost.items()
            if names
        ]

    def new_name(self, name: str) -> str:
        while name in self._names:
            name += "_"
        self._names.add(name)
        return name

    def mesh_file(self, mesh: Mesh) -> Path | None:
        """Where the mesh will be written, as OBJ; None if it can't be read."""
        try:
            mesh.triangles  # noqa: B018
        except InputError:
            self.lose(
                "missing or damaged meshes, so its collision checks lack them",
                [Path(mesh.reference).name],
            )
            return None
        if mesh not in self.meshes:
            self.meshes[mesh] = self._file_for(mesh)
        return self.meshes[mesh]

    def _file_for(self, mesh: Mesh) -> Path:
        """A name that is free, or whose file holds this very mesh. Another file may need it."""
        folder = self.path.with_name(f"{self.path.stem}_meshes")
        taken = set(self.meshes.values())
        number = len(self.meshes)
        while True:
            file = folder / f"mesh{number}.obj"
            if file not in taken and (not os.path.lexists(file) or holds(file, obj_text(mesh))):
                return file
            number += 1

    def drawing(self, link: Link) -> list[Shape]:
        """What to show of a link: its visuals, else its collision shapes, else a stick figure."""
        for shapes in (link.visual, link.collision or ()):
            if any(not shape.is_missing for shape in shapes):
                return list(shapes)
        missing = [shape for shape in (*link.visual, *(link.collision or ())) if shape.is_missing]
        if self._drawn and not missing:
            return []
        links = self.arm.links
        radius = sum(np.linalg.norm((x.before @ x.after)[:3, 3]) for x in links) / 40 or 0.02
        ends = [child.before[:3, 3] for child in links if child.parent == link.name]
        ends += [np.linalg.inv(link.after)[:3, 3]] if link.joint else []
        return [between("capsule", np.zeros(3), end, float(radius)) for end in ends]


def holds(file: Path, content: bytes) -> bool:
    """Whether a file is there, with exactly these bytes."""
    try:
        is_as_large = file.is_file() and file.stat().st_size == len(content)
        return is_as_large and file.read_bytes() == content
    except OSError:
        return False


def obj_text(mesh: Mesh) -> bytes:
    vertices, faces = mesh.triangles
    lines = [f"v {x:.9g} {y:.9g} {z:.9g}\n" for x, y, z in vertices.tolist()]
    return "".join(lines + [f"f {a} {b} {c}\n" for a, b, c in (faces + 1).tolist()]).encode()
