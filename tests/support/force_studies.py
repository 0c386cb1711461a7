"""Three small studies with forces: one that is pushed, and two that press on a wall."""

import json
import re

import armwright as aw

BALL = "version: 1\nfrom: two-link\ntool: {radius: 20 mm}\n"
SERVOS = """\
joints:
  - {name: shoulder, drive: {type: servo, stiffness: 20000, damping: 300}}
  - {name: elbow, drive: {type: servo, stiffness: 10000, damping: 60}}
"""
WALL = """\
obstacles:
  - name: wall
    type: plane
    xyz: [0.425, 0, 0]
    rpy: [0, -90 deg, 0]
    contact: {stiffness: 2e4 N/m, damping: 20 N s/m}
"""
PRESS = """\
job:
  from: [0.3, 1.2]
  steps:
    - {name: touch, press: [10 N, 0, 0], settle: 0.6 s}
    - {name: hold, press: [10 N, 0, 0], settle: 0.2 s, requirements: {force_error: 1 N}}
"""
STUDIES = {
    "impedance": f"""\
version: 1
arm: ball.yaml
{WALL}{PRESS}controller: {{type: impedance, stiffness: 2000 N/m}}
plant: {{friction_scale: 0}}
loop: {{delay: 1 ms}}
requirements: {{peak_force: 60 N}}
""",
    "admittance": f"""\
version: 1
arm: servos.yaml
{WALL}{PRESS}controller: {{type: admittance, mass: 5 kg, damping: 600 N s/m}}
loop: {{delay: 4 ms, force_filter: 100 Hz}}
requirements: {{phase_margin: 30 deg}}
""",
    "pushed": """\
version: 1
arm: two-link
move: {from: [0.3, 1.2], to: [0.5, 1.2], duration: 0.5 s, settle: 0.7 s}
controller: {type: impedance, stiffness: 1000 N/m, collision_threshold: 3 Nm}
plant:
  forces: [{force: [20 N, 0, 0], from: 0.7 s, to: 1.1 s}]
requirements: {detection_time: 20 ms}
""",
}
STIFFNESS = "obstacles.wall.contact.stiffness"


def write_study(folder, name):
    (folder / "ball.yaml").write_text(BALL)
    (folder / "servos.yaml").write_text(BALL + SERVOS)
    (folder / f"{name}.yaml").write_text(STUDIES[name])
    return folder / f"{name}.yaml"


def verified(folder, name, changes=None):
    return aw.verify(write_study(folder, name), changes)


def report_of(result, folder):
    result.write_report(folder / "report.html")
    return (folder / "report.html").read_text()


def panels_of(report, title):
    """The traces of each panel of a figure, by the panel's label."""
    figure = report.split(f"<h3>{title}</h3>")[1].split("<h3>")[0]
    found = re.findall(r'<figcaption>(.*?)</figcaption>.*?application/json">(.*?)</script>', figure)
    return {label: json.loads(text)["data"] for label, text in found}
