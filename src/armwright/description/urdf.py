"""The URDF reader. It opens what urdfdom opens, and warns of all that urdfdom ignores."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from armwright.description.assembly import refuse_too_many_joints
from armwright.description.model import Description, Inertia, Link, tensor_of
from armwright.description.package_paths import PathFinder
from armwright.description.urdf_extensions import omissions, other_limits
from armwright.description.urdf_joints import read_joint, without_false_mimics
from armwright.description.urdf_names import ATTRIBUTES, note_unknown_names
from armwright.description.urdf_notes import Notes, read_origin
from armwright.description.urdf_shapes import ShapeReader
from armwright.errors import InputError, quoted, suggest
from armwright.parsing.xml_file import Element

_WORLD = "world"


def read_urdf(robot: Element, finder: PathFinder) -> Description:
    """Return the draft that a <robot> element describes."""
    moving_joints = sum(joint.attributes.get("type") != "fixed" for joint in robot.all("joint"))
    refuse_too_many_joints(moving_joints, robot.place)
    notes = Notes(robot)
    note_unknown_names(robot, notes)
    misspellings = list(notes.flaws)
    try:
        links = _join_links(robot, _read_links(robot, finder, notes), notes)
    except InputError:
        if not misspellings:
            raise
        raise misspellings[0].error() from None  # The misspelling is the likelier cause.
    if misspellings and not moving_joints:
        raise misspellings[0].error()
    return Description(
        name=robot.attributes.get("name", "arm"),
        file=str(robot.place.file),
        links=links,
        warnings=tuple(notes.warnings),
        left_out=tuple(f"{what} ({count})" for what, count in Counter(notes.left_out).items()),
        omissions=tuple(omissions(robot)),
        other_limits=tuple(other_limits(robot)),
        flaws=tuple(notes.flaws),
    )


def _read_links(robot: Element, finder: PathFinder, notes: Notes) -> dict[str, Link]:
    """Return the links by name, not yet joined."""
    shapes = ShapeReader(robot, finder, notes)
    links: dict[str, Link] = {}
    for element in robot.all("link"):
        name = element.text("name")
        if name in links:
            raise element.error(f"there is already a link named '{name}'", "Rename one of them.")
        links[name] = Link(
            name=name,
            parent=None,
            place=element.place,
            inertia=_read_inertia(element, notes),
            collision=shapes.collision(element) or None,
            visual=shapes.visual(element),
        )
    if not links:
        raise robot.error(
            "yields no <link>",
            "Give the file that builds the whole robot, not one that only defines macros.",
        )
    return links


def _read_inertia(link: Element, notes: Notes) -> Inertia | None:
    """Return a link's inertia, or None if it has no <inertial> that can be read."""
    element = notes.first(link, "inertial")
    if element is None:
        return None
    try:
        X_LC = read_origin(element, notes)
        moments = notes.required(element, "inertia")
        tensor = tensor_of([moments.number(key) for key in ATTRIBUTES["inertia"]])
        mass = notes.required(element, "mass").number("value")
    except InputError as error:  # urdfdom would go on with zeros.
        notes.add_flaw(error, link.text("name"))
        return None
    R_LC = X_LC[:3, :3]
    return Inertia(mass, com=X_LC[:3, 3], tensor=R_LC @ tensor @ R_LC.T)


def _join_links(robot: Element, links: dict[str, Link], notes: Notes) -> tuple[Link, ...]:
    """Return the root, and then every other link on its joint."""
    children: dict[str, Link] = {}
    for element in robot.all("joint"):
        parent_element = notes.required(element, "parent")
        if parent_element.text("link") == _WORLD:  # As in Drake, the world needs no <link>.
            links.setdefault(_WORLD, Link(_WORLD, None, parent_element.place))
        parent = _read_link_name(parent_element, links)
        child = _read_link_name(notes.required(element, "child"), links)
        if child in children:
            raise element.error(
                f"closes a loop: link '{child}' already hangs on '{children[child].parent}'",
                "Remove one of its two joints; an arm is a tree.",
            )
        children[child] = replace(
            links[child],
            parent=parent,
            before=read_origin(element, notes),
            joint=read_joint(element, notes),
        )
    roots = [link for name, link in links.items() if name not in children]
    if len(roots) > 1:
        raise roots[1].place.error(
            f"no joint connects link '{roots[1].name}' with '{roots[0].name}'",
            "Join the two with a fixed joint, or remove one.",
        )
    written = {link.joint.name: link.joint for link in children.values() if link.joint}
    joints = without_false_mimics(written, notes)
    for name, link in children.items():
        if link.joint:
            children[name] = replace(link, joint=joints[link.joint.name])
    return (*roots, *children.values())


def _read_link_name(element: Element, links: dict[str, Link]) -> str:
    name = element.text("link")
    if name not in links:
        raise element.error(f"there is no link {quoted(name)}", suggest(name, links))
    return name
