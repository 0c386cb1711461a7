"""A job whose part hits a shelf only if it is heavy enough to pull a soft loop down."""

ARM = """\
version: 1
from: two-link
tool: {collision: [{type: sphere, radius: 10 mm}]}
obstacles:
  - {name: ground, type: plane, xyz: [40, -0.5, 0], rpy: [-90 deg, 0, 0]}
"""
STUDY = """\
version: 1
arm: arm.yaml
job:
  from: [30 deg, 30 deg]
  parts:
    casting: {mass: 0.1 kg, collision: [{type: sphere, radius: 30 mm}]}
    tag: {mass: 0 kg, com: [50 mm, 0, 0]}
  steps:
    - {name: wait, settle: 0.1 s}
    - {name: <b>carry</b>, grasp: casting, to: [0 deg, 30 deg], duration: 1 s, settle: 0.3 s}
    - {name: back, release: casting, to: [30 deg, 30 deg], duration: 1 s}
obstacles:
  - {name: <i>shelf</i>, type: box, size: [0.2, 0.02, 0.3], xyz: [0.66, 0.06, 0]}
  - {name: far, type: mesh, file: far.obj, xyz: [30, 0, 0]}
controller: {type: pd, omega: 12 rad/s}
requirements: {tracking_error: 1 rad}
vary: {job.parts.casting.mass: {from: 0.1 kg, to: 1 kg}}
samples: 4
"""
MESH = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"
SHELF_TOP = 0.07
CASTING_RADIUS = 0.03


def write_sagging_job(folder):
    folder.mkdir(exist_ok=True)
    (folder / "arm.yaml").write_text(ARM)
    (folder / "far.obj").write_text(MESH)
    (folder / "study.yaml").write_text(STUDY)
    return folder / "study.yaml"
