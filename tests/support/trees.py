"""Seeded random arms, written as URDF and as MJCF."""

import numpy as np


def numbers(values):
    return " ".join(repr(float(value)) for value in np.ravel(values))


def direction(random, size=3):
    vector = random.normal(size=size)
    if random.random() < 0.4:  # Aligned axes take the paths on which zeros fold away.
        vector = np.eye(size)[random.integers(size)] * random.choice([-1, 1])
    return vector / np.linalg.norm(vector)


def offset(random):
    return random.uniform(-0.4, 0.4, 3) * (random.random(3) < 0.75)


def principal_moments(random):
    second = random.uniform(0.002, 0.05, 3)
    return second.sum() - second


def parent_of(random, link):
    return link - 1 if random.random() < 0.7 else int(random.integers(link))


def random_urdf(seed, links=9):
    random = np.random.default_rng(seed)
    parts = ['<link name="l0"/>']
    for i in range(1, links + 1):
        kind = random.choice(["revolute", "prismatic", "fixed"], p=[0.6, 0.2, 0.2])
        rotation = np.linalg.qr(random.normal(size=(3, 3)))[0]
        tensor = rotation @ np.diag(principal_moments(random)) @ rotation.T
        moments = " ".join(
            f'i{"xyz"[a]}{"xyz"[b]}="{tensor[a, b]:.17g}"' for a in range(3) for b in range(a, 3)
        )
        rpy = random.choice([random.uniform(-3, 3, 3), np.pi / 2 * random.integers(-2, 3, 3)])
        parts.append(f"""
<link name="l{i}"><inertial>
  <origin xyz="{numbers(offset(random))}" rpy="{numbers(random.uniform(-3, 3, 3))}"/>
  <mass value="{random.uniform(0.2, 5)}"/><inertia {moments}/>
</inertial></link>
<joint name="j{i}" type="{"revolute" if i == 1 else kind}">
  <parent link="l{parent_of(random, i)}"/><child link="l{i}"/>
  <origin xyz="{numbers(offset(random))}" rpy="{numbers(rpy)}"/>
  <axis xyz="{numbers(direction(random))}"/><limit lower="-4" upper="4" effort="90" velocity="9"/>
</joint>""")
    return f'<robot name="random">{"".join(parts)}</robot>'


def random_mjcf(seed, bodies=7):
    """With all that MJCF adds: ref, joint pos, two joints in a body, gravcomp and springs."""
    random = np.random.default_rng(seed)
    parents = [None] + [parent_of(random, i) for i in range(1, bodies + 1)]

    def joint(name, kind):
        return f"""
<joint name="{name}" type="{kind}" axis="{numbers(direction(random))}"
  pos="{numbers(offset(random))}" ref="{random.uniform(-1, 1)}" springref="{random.uniform(-1, 1)}"
  armature="{random.uniform(0.01, 0.2)}" damping="{random.uniform(0, 2)}"
  stiffness="{random.choice([0, 7.0])}"/>"""

    def body(i):
        count = 1 if i == 1 else random.choice([0, 1, 1, 1, 2])
        kinds = random.choice(["hinge", "hinge", "slide"], count)
        return f"""
<body name="b{i}" pos="{numbers(offset(random))}" quat="{numbers(direction(random, 4))}"
  gravcomp="{random.choice([0, 0, 0.6])}">
  <inertial pos="{numbers(offset(random))}" quat="{numbers(direction(random, 4))}"
    mass="{random.uniform(0.2, 5)}" diaginertia="{numbers(principal_moments(random))}"/>
  {"".join(joint(f"j{i}_{k}", kind) for k, kind in enumerate(kinds))}
  <site name="s{i}" pos="{numbers(offset(random))}" quat="{numbers(direction(random, 4))}"/>
  {children(i)}
</body>"""

    def children(i):
        return "".join(body(child) for child, parent in enumerate(parents) if parent == i)

    return f"""<mujoco><compiler angle="radian"/>
<option gravity="{numbers(9.81 * direction(random))}"/>
<worldbody>{children(0)}</worldbody></mujoco>"""
