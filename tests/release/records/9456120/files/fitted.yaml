# Fitted to logs by `armwright identify`. Only sums of the links' values are measured.
version: 1
from: "two-link"
payload: 0.300788  # As it was in the logs. Remove it for the bare arm.
joints:
  - name: "shoulder"
    whole_body: true
    mass: 3.548064514
    com: [-0.2250884616, -0.001203492663, 0]
    inertia: [1.947533608e-05, 0.03926072325, 0.03926182359, 4.086406931e-05, 0, 0]
    armature: 0.02287492052
    damping: 0.50752914
    friction: 0.9928844189
  - name: "elbow"
    whole_body: true
    mass: 1.944099788
    com: [-0.1451366325, 0.0002200088871, -1.388091e-08]
    inertia: [1.227206104e-05, 0.01312151133, 0.01312153339, -5.11248923e-07, 3.916639e-09, -5.937e-12]
    armature: 0
    damping: 0.1999164812
    friction: 0.4041082244
