"""Seeded MJCF files with random options, defaults and actuators, and what each should warn of."""

import random
from dataclasses import dataclass, field

# Options that the model follows, or that change nothing but MuJoCo's numerical method.
FOLLOWED_FLAGS = ("gravity", "spring", "damper", "frictionloss", "equality", "eulerdamp", "island")
COMPILER_SETTINGS = (
    'boundmass="1.5"',
    'boundinertia="0.02"',
    'inertiafromgeom="true"',
    'balanceinertia="true"',
    'fusestatic="true"',
    'discardvisual="true"',
    'eulerseq="ZYX"',
)
# Actuators that are no ideal source of torque, each with a word that its warning must hold.
OTHER_ACTUATORS = (
    ('position kp="30" kv="2" ctrlrange="-1 1"', "position servo"),
    ('position kp="30" timeconst="0.05" forcerange="-4 4"', "dyntype"),
    ('velocity kv="3" ctrlrange="-1 1"', "velocity servo"),
    ('intvelocity kp="9" actrange="-1 1"', "position servo"),
    ('damper kv="2" ctrlrange="0 1"', "damper"),
    ('cylinder area="2" timeconst="0.1" ctrlrange="-1 1"', "filter"),
    ('muscle lengthrange="-9 9" force="20"', "muscle"),
    ('pid kp="20" kv="1"', "pid"),
    ('dcmotor motorconst="0.5" resistance="2" ctrlrange="-12 12"', "dcmotor"),
    ('general dyntype="filter" dynprm="0.1" ctrlrange="-5 5" actrange="-2 2"', "filter"),
    ('general dyntype="integrator" ctrlrange="-5 5" actrange="-2 2"', "integrator"),
    ('general biastype="affine" biasprm="1.5 0 0" ctrlrange="-5 5"', "bias"),
    ('general gaintype="affine" gainprm="1 0.5 0" ctrlrange="-5 5"', "affine gain"),
    ('motor delay="0.01" nsample="5" ctrlrange="-5 5"', "delay"),
)


@dataclass
class Draw:
    text: str = ""
    causes: set = field(default_factory=set)
    """A word for each thing in the file that the model is known to leave out."""
    refusal: str | None = None
    """A word that the refusal must hold, if the file is no tree of linear joints."""
    tie: tuple | None = None
    """The follower, its leader and the ratio of a joint equality that is in force."""


def draw_mjcf(seed):
    """Half of the files hold only what is modelled. The others hold some causes as well."""
    return _Drawing(seed).file()


class _Drawing:
    def __init__(self, seed):
        self.dice = random.Random(seed)
        self.is_plain = self.dice.random() < 0.5
        self.draw = Draw()
        self.joints = [f"j{i}" for i in range(self.dice.randint(1, 5))]
        self.off = {flag for flag in FOLLOWED_FLAGS if self.chance(0.2)}
        self.has_passive_forces = not {"spring", "damper"} <= self.off
        self.follower = self.joints[-1] if self.joints[1:] and self.chance(0.25) else None

    def chance(self, share):
        return self.dice.random() < share

    def cause(self, word, share=0.06):
        """Decide whether the file gets a cause, and note it."""
        if self.is_plain or not self.chance(share):
            return False
        self.draw.causes.add(word)
        return True

    def numbers(self, low, high, count=1):
        return " ".join(f"{self.dice.uniform(low, high):.3f}" for _ in range(count))

    def some(self, *attributes):
        return " ".join(attribute for attribute in attributes if self.chance(0.4))

    def symmetric(self, key):
        size = self.numbers(1, 20)
        return f'{key}="-{size} {size}"'

    def file(self):
        compiler = self.some(*COMPILER_SETTINGS, 'angle="radian"')
        option = self.option()
        self.draw.text = f"""<mujoco><compiler {compiler}/>
{option}
<default><joint {self.joint_values()}/><geom density="{self.numbers(300, 2000)}"/>
<default class="inner"><joint {self.joint_values()}/></default>
<default class="drive"><general {self.drive_values()}/></default></default>
<worldbody>{self.body(0)}</worldbody>
<actuator>{"".join(map(self.actuators, self.joints))}{self.site_actuator()}</actuator>
{self.equality()}{self.tendon()}</mujoco>"""
        return self.draw

    def option(self):
        integrator = self.dice.choice(["Euler", "RK4", "implicit", "implicitfast"])
        values = self.some(
            f'gravity="{self.numbers(-9, 9, 3)}"',
            f'wind="{self.numbers(-5, 5, 3)}"',
            f'magnetic="{self.numbers(-1, 1, 3)}"',
            f'integrator="{integrator}"',
            'timestep="0.005"',
        )
        for key in ("density", "viscosity"):
            if self.cause(key, 0.06 if self.has_passive_forces else 0):
                values += f' {key}="{self.numbers(1, 50)}"'
        for flag in ("actuation", "clampctrl", "limit", "constraint"):
            if self.cause(flag if flag == "constraint" else f"disables {flag}", 0.04):
                self.off.add(flag)
        flags = " ".join(f'{flag}="disable"' for flag in sorted(self.off))
        return f'<option actuatorgroupdisable="2 5" {values}><flag {flags}/></option>'

    def joint_values(self):
        return self.some(
            f'armature="{self.numbers(0, 0.3)}"',
            f'damping="{self.numbers(0, 3)}"',
            f'stiffness="{self.numbers(0, 9)}"',
            f'springref="{self.numbers(-1, 1)}"',
            f'ref="{self.numbers(-0.3, 0.3)}"',
            f'frictionloss="{self.numbers(0, 1)}"',
            self.symmetric("actuatorfrcrange"),
        )

    def drive_values(self):
        return self.some(
            f'gear="{self.dice.choice([-3, 0.5, 8])}"',
            f'armature="{self.numbers(0, 0.01)}"',
            f'damping="{self.numbers(0, 0.1)}"',
            f'gainprm="{self.dice.choice([-2, 0.3, 4])}"',
            self.symmetric("forcerange"),
        )

    def body(self, index):
        if index == len(self.joints):
            return '<site name="tip" pos="0.1 0 0"/>'
        name = self.joints[index]
        joint = self.joint_values() + " " + self.some('type="slide"', 'class="inner"')
        if self.chance(0.1):
            joint += ' springdamper="0.3 0.7"'
        gravcomp = self.some(f'gravcomp="{self.numbers(-0.6, 1.3)}"')
        if self.has_passive_forces and "gravity" not in self.off and self.cause("actuatorgravcomp"):
            joint += ' actuatorgravcomp="true"'
            gravcomp = 'gravcomp="0.9"'
        if not self.off & {"limit", "constraint"} and self.cause("margin", 0.02):
            joint += ' margin="0.01"'
        if not self.is_plain and self.chance(0.01):
            self.draw.refusal = "nonlinear|tendon"
            joint = self.dice.choice(['stiffness="1 0 2"', 'damping="1 2 0"'])
        inertial = self.some(
            f'<inertial pos="{self.numbers(-0.2, 0.2, 3)}" mass="{self.numbers(0.3, 3)}" '
            f'diaginertia="{self.numbers(0.011, 0.02, 3)}"/>'
        )
        lifted = self.some('gravcomp="0.5"')
        fitting = self.some(f'<body pos="0 0.1 0" {lifted}><geom size="0.04"/></body>')
        return f"""
<body pos="{self.numbers(-0.3, 0.3, 3)}" euler="{self.numbers(-3, 3, 3)}" {gravcomp}>{inertial}
<joint name="{name}" axis="{self.numbers(0.1, 1, 3)}" pos="{self.numbers(-0.1, 0.1, 3)}"
 range="-170 170" {joint}/>
<geom type="box" size="{self.numbers(0.03, 0.1, 3)}" pos="{self.numbers(-0.2, 0.2, 3)}"/>
{fitting}{self.body(index + 1)}</body>"""

    def motor(self, joint, more=""):
        tag = self.dice.choice(["motor", "general"])
        values = self.some('class="drive"') or self.drive_values()
        if tag == "motor" and "gainprm" in values:
            tag = "general"
        target = self.dice.choice(["joint", "jointinparent"])
        return f'<{tag} {target}="{joint}" {self.symmetric("ctrlrange")} {values} {more}/>\n'

    def actuators(self, joint):
        if joint == self.follower and self.is_tied():
            return ""
        if (
            joint != "j0"
            and "clampctrl" not in self.off
            and self.cause("lack of an actuator", 0.03)
        ):
            return ""
        if self.off.isdisjoint({"actuation", "clampctrl"}):
            if self.cause("actuatorgroupdisable", 0.03):
                return self.motor(joint, 'group="5"')
            if self.cause("torque range", 0.04):
                ends = self.dice.choice(["-0.2 0.7", "0 0.5"])
                return f'<motor joint="{joint}" ctrlrange="{ends}"/>'
        text = self.motor(joint)
        if self.chance(0.3):
            text += self.motor(joint, f'group="{self.dice.choice([1, 2])}"')
        element, word = self.dice.choice(OTHER_ACTUATORS)
        if self.cause(word, 0.2):
            text += f'<{element} joint="{joint}"/>\n'
        return text

    def site_actuator(self):
        if not self.cause("site transmission", 0.04):
            return ""
        return '<motor site="tip" gear="1 1 1 0 0 0" ctrlrange="-3 3"/>'

    def is_tied(self):
        return self.off.isdisjoint({"equality", "constraint"})

    def equality(self):
        if self.follower is None:
            return ""
        ratio = self.dice.choice([-0.7, 0.5])
        if self.is_tied():
            self.draw.tie = (self.follower, "j0", ratio)
        return f"""<equality>
<joint joint1="{self.follower}" joint2="j0" polycoef="0.1 {ratio} 0 0 0"/></equality>"""

    def tendon(self):
        if self.is_plain or not self.chance(0.03):
            return ""
        self.draw.refusal = "tendon"
        effect = self.dice.choice(["stiffness", "damping", "frictionloss", "armature"])
        return f'<tendon><fixed {effect}="1"><joint joint="j0" coef="2"/></fixed></tendon>'
