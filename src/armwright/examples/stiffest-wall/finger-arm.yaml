# The bundled six-axis arm, with a ball that its gripper holds out in front of its fingers.
version: 1
from: six-axis
tool: {xyz: [0, 0, 0.05], radius: 5 mm}
