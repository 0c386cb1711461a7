# An Xbox-style pad, as SDL numbers it on Linux: A, B, X, Y, LB, RB, Back and Start are 0 to 7.
device: any
dead_zone: 15 %
curve: 2
speed: 60 %
buttons: {dead_man: 4, shift: 5, estop: 1, clear_estop: 7, mode: 6, frame: 3}
gripper: button 2 - button 0
end_effector:
  x: -axis 1
  y: -axis 0
  z: -axis 4
  yaw: -axis 3
  pitch: shift -axis 1
  roll: shift axis 0
joints: [-axis 0, axis 1, -axis 4, shift axis 0, shift axis 1, shift axis 3, hat x]
