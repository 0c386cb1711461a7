"""A small file of each format: how a release writes it, and what is read from it.

The files that people type are in `inputs/`. Studies, logs and programs are opened by the commands
in `runs.py`, and the other files by the readers here.
"""

import csv
import dataclasses
import json
import re
from pathlib import Path

import numpy as np
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory

import armwright as aw
from armwright import lab, linear, runtime
from armwright.app.workspace import Workspace
from release.runs import armwright

INPUTS = Path(__file__).parent / "inputs"


def write_log():
    move = aw.Move([0, 0.5], [1, 1.5], 0.8, via=[[0.3, 1.4]], cycles=1)
    controller = aw.Controller(aw.FeedforwardPID, {"omega": 8})
    plant = aw.Plant(payload=0.3)
    run = aw.simulate(aw.load_arm("two-link"), move, controller, aw.Loop(rate=100), plant)
    run.write_log("log.csv")


def write_models():
    times = np.linspace(0, 1, 3)
    states = np.linspace([0, 0.5, 0.1, 0.2], [1, 1.5, 0.3, 0.4], 3)
    model = linear.linearize(aw.load_arm("two-link"), times, states, np.ones((3, 2)))
    model.save("model.npz")
    model.discretize(0.5, "tustin").save("model.mat")


def write_recording():
    with runtime.Teleop("teleop.yaml", record="recording.mcap") as teleop:
        next(teleop.statuses())


def write_marks():
    armwright("paint", "mistake.mc", "stroke.mc", "--csv", "marks.csv")


def write_header():
    aw.export_c("campaign.yaml", ".", name="law")
    Path("law.c").unlink()


def write_all():
    """Write every format that the product writes, into this folder, which holds the inputs."""
    write_log()
    write_models()
    write_recording()
    write_marks()
    write_header()
    aw.identify(aw.load_arm("two-link"), "log.csv").save("fitted.yaml")
    aw.tune("campaign.yaml").save("tuned.yaml")
    aw.load_arm("arm.yaml").save("converted.urdf")
    aw.load_arm("arm.yaml").save("converted.xml")
    Workspace(Path.cwd()).remember("verify", "study.yaml")


def plain(value):
    """Return a public object as JSON. An arm is its limits, kinematics and dynamics."""
    if isinstance(value, aw.Arm):
        return _arm(value)
    if dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value)]
        return _attributes(value, [name for name in names if not name.startswith("_")])
    if hasattr(value, "_asdict"):
        return plain(value._asdict())
    if hasattr(value, "items"):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, list | tuple):
        items = [plain(item) for item in value]
        if any(isinstance(item, dict) for item in items):
            return {str(position): item for position, item in enumerate(items)}
        return items
    return value


def _attributes(value, names):
    return {name: plain(getattr(value, name)) for name in names}


def _arm(arm):
    names = ["name", "joint_names", "joint_types", "tool", "poses", "armature", "damping"]
    names += ["range", "max_torque", "max_velocity", "max_acceleration"]
    q = np.linspace(0.1, 0.3, len(arm.joint_names))
    return _attributes(arm, names) | {
        "pose": plain(arm.pose(q)),
        "mass_matrix": plain(arm.mass_matrix(q)),
        "torque_forward": plain(arm.inverse_dynamics(q, q, q)),
        "torque_backward": plain(arm.inverse_dynamics(q, -q, q)),
        "clearance": plain(arm.clearance(q).distance),
    }


def read_arm(name):
    return plain(aw.load_arm(name))


def read_drives(name):
    """Return an arm with its joints' motors, gears and drives, as `inspect` gives them."""
    summary = json.loads(armwright("inspect", name, "--json").stdout)
    return read_arm(name) | {"joints": plain(summary["joints"])}


def read_teleop(name):
    config = runtime.load_config(name)
    sections = ["gripper", "period", "limits", "safety", "modes", "joystick", "ros", "gate"]
    return _attributes(config, sections)


def read_lab(name):
    return plain(lab.load_setup(name))


def read_model(name):
    model = linear.load_model(name)
    response = model.simulate([0, 1], np.ones((2, 2)), np.zeros(4))
    return plain(model) | {"final_output": plain(response.y[-1])}


def read_app_memory(name):
    return {"verify": Workspace(Path(name).parent).opened("verify")}


def read_table(name):
    """Return a CSV file's columns by heading: where each is, and its last cell if a number."""
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    columns = {}
    for position, heading in enumerate(header):
        columns[f"position of {heading}"] = position
        if re.fullmatch(r"[-+.\de]+", rows[-1][position]):
            columns[f"last of {heading}"] = float(rows[-1][position])
    return columns | {"rows": len(rows)}


def read_recording(name):
    """Return what another program relies on: the metadata, the topics and their messages."""
    with Path(name).open("rb") as file:
        reader = make_reader(file, validate_crcs=True, decoder_factories=[DecoderFactory()])
        found = {entry.name: entry.metadata for entry in reader.iter_metadata()}
        for schema, channel, _, message in reader.iter_decoded_messages():
            found[channel.topic] = {
                "encoding": channel.message_encoding,
                "type": schema.name,
                "definition": schema.data.decode(),
                "joints": getattr(message, "name", None),
            }
    return found


def read_header(name):
    """Return the C header's macros, functions and members. The state's content is private."""
    code = re.sub(r"/\*.*?\*/", "", Path(name).read_text("utf-8"), flags=re.DOTALL)
    found = dict(re.findall(r"#define (\w+) (\S+)", code))
    for result, function, arguments in re.findall(r"(\w+) (\w+)\(([^)]*)\);", code):
        found[function] = " ".join(f"{result} ({arguments})".split())
    for body, structure in re.findall(r"typedef struct \{(.*?)\} (\w+);", code, flags=re.DOTALL):
        if structure != "law_state":
            for position, member in enumerate(body.split(";")[:-1]):
                found[f"{structure}.{position}"] = member.strip()
    return found


READERS = {
    "arm.yaml": read_arm,
    "amended.yaml": read_arm,
    "dh-table.csv": read_arm,
    "drives.yaml": read_drives,
    "fitted.yaml": read_arm,
    "converted.urdf": read_arm,
    "converted.xml": read_arm,
    "macros.xacro": read_arm,
    "teleop.yaml": read_teleop,
    "lab.yaml": read_lab,
    "model.npz": read_model,
    "model.mat": read_model,
    ".armwright.json": read_app_memory,
    "log.csv": read_table,
    "marks.csv": read_table,
    "recording.mcap": read_recording,
    "law.h": read_header,
}
# Other programs read these, so today's code must still write what the release wrote.
WRITERS = {
    "log.csv": write_log,
    "marks.csv": write_marks,
    "recording.mcap": write_recording,
    "law.h": write_header,
}
