# A whole job: a six-axis arm takes a blank from a table, and loads it into a lathe's chuck.
#
#   armwright verify machine-tending.yaml
#   armwright verify machine-tending.yaml --set job.steps.carry.via=null    # a short cut: see it collide
#   armwright verify heavy-blank.yaml    # a campaign finds the blanks that sag into the chuck's jaw
version: 1
title: Machine tending, six-axis arm at a lathe
arm: six-axis                   # a bundled arm with cascade drives, flexible gears and a gripper

job:
  from: home
  parts:                        # in the tool's frame, whose z points out of the gripper
    blank:
      mass: 2.2 kg
      com: [0, 0, 30 mm]
      collision: [{type: cylinder, from: [0, 0, -20 mm], to: [0, 0, 80 mm], radius: 30 mm}]
  steps:                        # each starts where the one before it ends
    - name: approach
      to: {xyz: [0.25, -0.5, 0.3], rpy: [180 deg, 0, 90 deg]}    # the tool in the world, pointing down
      duration: fastest
    - {name: descend, by: {xyz: [0, 0, -0.12]}, profile: line, speed: 0.25 m/s, settle: 0.1 s}
    - {name: grip, grasp: blank, settle: 0.2 s, touch: [table]}  # the blank may touch the table
    - {name: lift, by: {xyz: [0, 0, 0.12]}, profile: line, speed: 0.25 m/s}
    - name: carry               # in through the door
      via: [{xyz: [0.4, 0.05, 0.45], rpy: [-90 deg, 180 deg, 0]}]
      to: {xyz: [0.7, 0.1, 0.45], rpy: [-90 deg, 180 deg, 0]}
      duration: fastest
    - name: load
      by: {xyz: [0, 0, 60 mm], frame: tool}
      profile: line
      speed: 0.15 m/s
      settle: 0.2 s
      touch: [chuck]
      requirements: {tool_final_error: 2 mm}    # for this step alone
    - {name: let go, release: blank, settle: 0.2 s}
    - {name: back off, by: {xyz: [0, 0, -60 mm], frame: tool}, profile: line, speed: 0.25 m/s}
    - {name: return, to: home, duration: fastest, settle: 0.1 s}

obstacles:                      # in the world; a box's xyz is its centre
  - {name: floor, type: plane, ignore: [base]}
  - {name: table, type: box, size: [0.5, 0.4, 0.1], xyz: [0.25, -0.55, 0.05]}
  - {name: lathe bed, type: box, size: [0.45, 0.92, 0.25], xyz: [0.775, 0.14, 0.125]}
  - {name: headstock, type: box, size: [0.45, 0.28, 0.6], xyz: [0.775, 0.46, 0.55]}
  - {name: chuck, type: cylinder, from: [0.7, 0.24, 0.45], to: [0.7, 0.32, 0.45], radius: 0.08}
  - {name: door, type: box, size: [0.02, 0.1, 0.6], xyz: [0.56, -0.27, 0.55]}
  - {name: roof, type: box, size: [0.45, 0.92, 0.02], xyz: [0.775, 0.14, 0.86]}

controller:
  type: setpoint                # the drives close the loops

loop:
  rate: 1 kHz

requirements:                   # these hold for every step, or for the job as a whole
  cycle_time: 10 s
  obstacle_clearance: 10 mm
  tool_error: 3 mm
  rms_torque: 100 %             # of each motor's rated torque
  speed_torque_reserve: 20 %
  phase_margin: 40 deg
  gain_margin: 6 dB

cases:
  - name: door open
  - name: door stops 40 mm short    # shows that the check of the clearance is able to fail
    set: {obstacles.door.xyz: [0.56, -0.23, 0.55]}
    expect_failure: [obstacle_clearance]
