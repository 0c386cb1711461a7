"""Seeded damage to each kind of arm file gives an arm that works, or a clear error."""

import contextlib
import random
from pathlib import Path

import pytest
from support.trees import random_mjcf

import armwright as aw
import armwright.description
from armwright.mechanics.arm import description_of, require_dynamics

ARMS = Path(armwright.description.__file__).parent / "arms"
TABLE = (
    "Standard DH\nname;type;d (mm);a;alpha;mass;min;max\nj;R;10;0,4;90°;2;-1;1\nk;P;0;0,3;0;1;0;1\n"
)
SAMPLES = {
    "arm.urdf": (ARMS / "rover.urdf").read_text(),
    "arm.yaml": (ARMS / "seven-axis.yaml").read_text(),
    "amend.yaml": (ARMS / "rover.yaml").read_text().replace("rover.urdf", str(ARMS / "rover.urdf")),
    "arm.csv": TABLE,
    "arm.xml": random_mjcf(0, 3),
}
PIECES = [*'<>/"=:,;[]{}-&*#\n\t 0', "1e308", "nan", "-1", "null", "²", "\x00", "9" * 5000, ""]


@pytest.mark.parametrize("name", SAMPLES)
def test_damage(write, name):
    dice, refused = random.Random(0), 0
    for _ in range(250):
        text = SAMPLES[name]
        for _ in range(dice.choice([1, 1, 3])):
            at, lines = dice.randrange(len(text)), text.splitlines(keepends=True)
            replaced = text[:at] + dice.choice(PIECES) + text[at + dice.choice([0, 1, 1, 4]) :]
            lines[dice.randrange(len(lines))] = dice.choice([*lines, "\n"])
            text = dice.choice([replaced, replaced, "".join(lines)])
        try:
            arm = aw.load_arm(write(name, text))
        except aw.InputError as error:
            assert error.file
            assert error.fix
            refused += 1
        else:
            with contextlib.suppress(aw.InputError):
                require_dynamics(arm)
            assert description_of(arm).free_joints
    assert 50 < refused < 250
