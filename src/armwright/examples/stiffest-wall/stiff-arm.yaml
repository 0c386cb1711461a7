# The bundled seven-axis arm, with invented position servos and a ball at its tool.
version: 1
from: seven-axis
tool: {radius: 5 mm}
joints:
  - {name: j1, drive: &large {type: servo, stiffness: 20 kNm/rad, damping: 300}}
  - {name: j2, drive: *large}
  - {name: j3, drive: *large}
  - {name: j4, drive: *large}
  - {name: j5, drive: &small {type: servo, stiffness: 4 kNm/rad, damping: 30}}
  - {name: j6, drive: *small}
  - {name: j7, drive: *small}
