# The six-axis arm with its actuators. A joint's own keys win over its actuator's.
version: 1
from: cell-links.yaml
joints:
  - {name: base, actuator: large-actuator.yaml}
  - {name: shoulder, actuator: large-actuator.yaml}
  - {name: elbow, actuator: large-actuator.yaml, drive: {velocity_gain: 300}}
  - {name: wrist1, actuator: small-actuator.yaml}
  - {name: wrist2, actuator: small-actuator.yaml}
  - {name: wrist3, actuator: small-actuator.yaml}
