<?xml version="1.0"?>
<!-- The links of the rover arm. At zero it points along x. rover.yaml adds what URDF has no place for. -->
<robot name="rover">
  <link name="base">
    <inertial>
      <origin xyz="0 0 0.05"/>
      <mass value="3"/>
      <inertia ixx="0.008" iyy="0.008" izz="0.011" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>

  <joint name="base_yaw" type="revolute">
    <parent link="base"/>
    <child link="turret"/>
    <origin xyz="0 0 0.1"/>
    <axis xyz="0 0 1"/>
    <limit lower="-3" upper="3" effort="60" velocity="0.8"/>
    <dynamics damping="2" friction="1.5"/>
  </joint>
  <link name="turret">
    <inertial>
      <origin xyz="0 0 0.07"/>
      <mass value="2.5"/>
      <inertia ixx="0.007" iyy="0.007" izz="0.005" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>

  <joint name="shoulder" type="revolute">
    <parent link="turret"/>
    <child link="upper_arm"/>
    <origin xyz="0 0 0.12"/>
    <axis xyz="0 -1 0"/>
    <limit lower="-0.5" upper="2.6" effort="120" velocity="0.6"/>
    <dynamics damping="3" friction="2"/>
  </joint>
  <link name="upper_arm">
    <inertial>
      <origin xyz="0.22 0 0"/>
      <mass value="2.8"/>
      <inertia ixx="0.003" iyy="0.06" izz="0.06" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>

  <joint name="elbow" type="revolute">
    <parent link="upper_arm"/>
    <child link="forearm"/>
    <origin xyz="0.5 0 0"/>
    <axis xyz="0 -1 0"/>
    <limit lower="-2.7" upper="2.7" effort="70" velocity="0.8"/>
    <dynamics damping="2" friction="1.2"/>
  </joint>
  <link name="forearm">
    <inertial>
      <origin xyz="0.11 0 0"/>
      <mass value="1.5"/>
      <inertia ixx="0.0015" iyy="0.012" izz="0.012" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>

  <joint name="forearm_roll" type="revolute">
    <parent link="forearm"/>
    <child link="wrist"/>
    <origin xyz="0.28 0 0"/>
    <axis xyz="1 0 0"/>
    <limit lower="-3" upper="3" effort="20" velocity="1.5"/>
    <dynamics damping="0.5" friction="0.4"/>
  </joint>
  <link name="wrist">
    <inertial>
      <origin xyz="0.08 0 0"/>
      <mass value="0.7"/>
      <inertia ixx="0.0005" iyy="0.0018" izz="0.0018" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>

  <joint name="wrist_pitch" type="revolute">
    <parent link="wrist"/>
    <child link="knuckle"/>
    <origin xyz="0.17 0 0"/>
    <axis xyz="0 -1 0"/>
    <limit lower="-2" upper="2" effort="20" velocity="1.5"/>
    <dynamics damping="0.5" friction="0.4"/>
  </joint>
  <link name="knuckle">
    <inertial>
      <origin xyz="0.03 0 0"/>
      <mass value="0.5"/>
      <inertia ixx="0.0003" iyy="0.0005" izz="0.0005" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>

  <joint name="wrist_roll" type="revolute">
    <parent link="knuckle"/>
    <child link="hand"/>
    <origin xyz="0.09 0 0"/>
    <axis xyz="1 0 0"/>
    <limit lower="-3" upper="3" effort="10" velocity="2"/>
    <dynamics damping="0.3" friction="0.2"/>
  </joint>
  <link name="hand">
    <inertial>
      <origin xyz="0.03 0 0"/>
      <mass value="0.6"/>
      <inertia ixx="0.0009" iyy="0.0003" izz="0.0009" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>

  <joint name="gripper" type="prismatic">
    <parent link="hand"/>
    <child link="left_finger"/>
    <origin xyz="0.06 0.008 0"/>
    <axis xyz="0 1 0"/>
    <limit lower="0" upper="0.04" effort="80" velocity="0.05"/>
    <dynamics damping="20" friction="2"/>
  </joint>
  <link name="left_finger">
    <inertial>
      <origin xyz="0.04 0 0"/>
      <mass value="0.05"/>
      <inertia ixx="3e-06" iyy="3e-05" izz="3e-05" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>

  <joint name="gripper_mirror" type="prismatic">
    <parent link="hand"/>
    <child link="right_finger"/>
    <origin xyz="0.06 -0.008 0"/>
    <axis xyz="0 -1 0"/>
    <limit lower="0" upper="0.04" effort="80" velocity="0.05"/>
    <dynamics damping="20" friction="2"/>
    <mimic joint="gripper"/>
  </joint>
  <link name="right_finger">
    <inertial>
      <origin xyz="0.04 0 0"/>
      <mass value="0.05"/>
      <inertia ixx="3e-06" iyy="3e-05" izz="3e-05" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>

  <!-- Between the fingertips, with z pointing out of the hand. -->
  <joint name="tool_mount" type="fixed">
    <parent link="hand"/>
    <child link="tool"/>
    <origin xyz="0.13 0 0" rpy="0 1.5707963267948966 0"/>
  </joint>
  <link name="tool"/>
</robot>
