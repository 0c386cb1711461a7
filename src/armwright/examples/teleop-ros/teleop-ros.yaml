# The rover arm as a ROS node: a ROS 1 package, a ROS 2 launch file, and RViz configurations.
version: 1
arm: rover
safety: {unpowered: brake}
gripper: {joint: gripper}
obstacles:  # In the frame of the arm's base.
  - {name: ground, type: plane, xyz: [0, 0, -0.1]}
  - {name: body, type: box, size: [0.8, 0.6, 0.2], xyz: [-0.52, 0, 0.1]}
  - {name: mast, type: capsule, from: [-0.8, 0.2, 0.2], to: [-0.8, 0.2, 0.9], radius: 25 mm}
ros:
  node: armwright
  joint_message: JointState   # or Float64MultiArray, in the arm's order
  joint_command: position     # what a Float64MultiArray holds: position or velocity
  orientation: true           # false takes only the position of a pose, for an arm of few joints
  topics:
    cmd_ee: /arm/cmd_ee
    cmd_twist: /arm/cmd_twist
    cmd_joint: /arm/cmd_joint
    cmd_stored_pose: /arm/cmd_stored_pose
    estop: /system/estop
    # joy: /arm/joy           # read through the `joystick` mapping; not the wheels' topic
