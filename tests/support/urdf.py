"""Small URDF files, from parts."""

INERTIA = '<inertia ixx="0.02" iyy="0.03" izz="0.04" ixy="0.001" ixz="0" iyz="0"/>'
LIMIT = '<limit lower="-2" upper="2" effort="10" velocity="3"/>'


def link(name, more="", mass=1):
    inertial = f'<inertial><origin xyz="0.1 0.02 0"/><mass value="{mass}"/>{INERTIA}</inertial>'
    return f'<link name="{name}">{"" if mass is None else inertial}{more}</link>'


def joint(name, parent, child, more=LIMIT, kind="revolute", axis="0 1 0", xyz="0.3 0 0.1"):
    return (
        f'<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>'
        f'<origin xyz="{xyz}" rpy="0.2 0 0"/><axis xyz="{axis}"/>{more}</joint>'
    )


def robot(*parts):
    """Each part has a line of its own, the first on line 2."""
    return "\n".join(['<robot name="r">', *parts, "</robot>"])


def solid(geometry, tag="collision"):
    return f"<{tag}><geometry>{geometry}</geometry></{tag}>"


TWO_JOINTS = robot(
    link("base"), link("a"), link("b"), joint("j1", "base", "a"), joint("j2", "a", "b")
)
