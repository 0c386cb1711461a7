"""Drive the arm of arm.yaml from Python. Run it with: python script.py"""

from armwright.runtime import Teleop, TeleopError, Twist

with Teleop("arm.yaml") as teleop:
    arm = teleop.client()
    arm.move_joints({"base_yaw": 0.3, "gripper": 0.03})
    arm.move_to([0.0, 0.0, 0.05], frame="tool")
    arm.stream(Twist(linear=[0.0, 0.0, 0.1]), seconds=0.5)
    print("The tool is at", arm.pose[:3, 3].round(3))
    try:
        arm.move_to([2.0, 0.0, 0.0])
    except TeleopError as reason:
        print("Refused:", reason)
