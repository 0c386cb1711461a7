<?xml version="1.0" encoding="utf-8"?>
<robot name="A stored arm">
  <link name="base">
    <visual>
      <origin xyz="0 0 -0.05" rpy="0 0 0.09999999999999999" />
      <geometry>
        <box size="0.1 0.1 0.1" />
      </geometry>
      <material name="rgba 0.62 0.68 0.76 1">
        <color rgba="0.62 0.68 0.76 1" />
      </material>
    </visual>
    <collision>
      <origin xyz="0 0 -0.05" rpy="0 0 0.09999999999999999" />
      <geometry>
        <box size="0.1 0.1 0.1" />
      </geometry>
    </collision>
  </link>
  <link name="world" />
  <joint name="base_fixed" type="fixed">
    <parent link="world" />
    <child link="base" />
    <origin xyz="0 0 0.1" rpy="0 0 0.17453292519943295" />
  </joint>
  <link name="link1">
    <inertial>
      <origin xyz="0 0.01 -0.05" rpy="0 0 0" />
      <mass value="2" />
      <inertia ixx="0.02" ixy="0.001" ixz="0" iyy="0.02" iyz="0" izz="0.01" />
    </inertial>
    <visual>
      <origin xyz="0 0 -0.05" rpy="-3.141592653589793 0 1.5707963267948966" />
      <geometry>
        <cylinder radius="0.03" length="0.1" />
      </geometry>
      <material name="rgba 0.62 0.68 0.76 1">
        <color rgba="0.62 0.68 0.76 1" />
      </material>
    </visual>
    <collision>
      <origin xyz="0 0 -0.05" rpy="-3.141592653589793 0 1.5707963267948966" />
      <geometry>
        <cylinder radius="0.03" length="0.1" />
      </geometry>
    </collision>
  </link>
  <joint name="turn" type="revolute">
    <parent link="base" />
    <child link="link1" />
    <origin xyz="0 0 0.2" rpy="0 0 0.08726646259971647" />
    <axis xyz="0 0 1" />
    <limit effort="40" velocity="2" lower="-1.5707963267948966" upper="1.5707963267948966" />
    <dynamics damping="0.3" friction="0.45" />
  </joint>
  <link name="link2">
    <inertial>
      <origin xyz="0.15 0 0" rpy="0 0 0" />
      <mass value="1.5" />
      <inertia ixx="0.001" ixy="0" ixz="0" iyy="0.012" iyz="0" izz="0.012" />
    </inertial>
    <visual>
      <origin xyz="0.175 0 0" rpy="0 1.5707963267948966 0" />
      <geometry>
        <cylinder radius="0.02" length="0.25" />
      </geometry>
      <material name="rgba 0.62 0.68 0.76 1">
        <color rgba="0.62 0.68 0.76 1" />
      </material>
    </visual>
    <visual>
      <origin xyz="0.3 0 0" rpy="0 1.5707963267948966 0" />
      <geometry>
        <sphere radius="0.02" />
      </geometry>
      <material name="rgba 0.62 0.68 0.76 1">
        <color rgba="0.62 0.68 0.76 1" />
      </material>
    </visual>
    <visual>
      <origin xyz="0.04999999999999999 0 0" rpy="0 1.5707963267948966 0" />
      <geometry>
        <sphere radius="0.02" />
      </geometry>
      <material name="rgba 0.62 0.68 0.76 1">
        <color rgba="0.62 0.68 0.76 1" />
      </material>
    </visual>
    <collision>
      <origin xyz="0.175 0 0" rpy="0 1.5707963267948966 0" />
      <geometry>
        <cylinder radius="0.02" length="0.25" />
      </geometry>
    </collision>
    <collision>
      <origin xyz="0.3 0 0" rpy="0 1.5707963267948966 0" />
      <geometry>
        <sphere radius="0.02" />
      </geometry>
    </collision>
    <collision>
      <origin xyz="0.04999999999999999 0 0" rpy="0 1.5707963267948966 0" />
      <geometry>
        <sphere radius="0.02" />
      </geometry>
    </collision>
  </link>
  <joint name="lift" type="revolute">
    <parent link="link1" />
    <child link="link2" />
    <origin xyz="0 0 0" rpy="1.5707963267948966 0 0" />
    <axis xyz="0 0 -1" />
    <limit effort="40" velocity="2" lower="-0.6" upper="0.6" />
    <dynamics damping="0" friction="0.3" />
  </joint>
  <link name="link3">
    <inertial>
      <origin xyz="0 0 0" rpy="0 0 0" />
      <mass value="0.5" />
      <inertia ixx="0.001" ixy="0" ixz="0" iyy="0.001" iyz="0" izz="0.001" />
    </inertial>
    <visual>
      <origin xyz="0 0 0.01" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.03" />
      </geometry>
      <material name="rgba 0.62 0.68 0.76 1">
        <color rgba="0.62 0.68 0.76 1" />
      </material>
    </visual>
    <collision>
      <origin xyz="0 0 0.01" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.03" />
      </geometry>
    </collision>
  </link>
  <joint name="slide" type="prismatic">
    <parent link="link2" />
    <child link="link3" />
    <origin xyz="0.3 0 0" rpy="0 0 0" />
    <axis xyz="0 0 1" />
    <limit effort="100" velocity="0.5" lower="0" upper="0.35" />
  </joint>
  <link name="link4">
    <inertial>
      <origin xyz="0 0 0" rpy="0 0 0" />
      <mass value="0.2" />
      <inertia ixx="0.0005" ixy="0" ixz="0" iyy="0.0005" iyz="0" izz="0.0005" />
    </inertial>
  </link>
  <joint name="level" type="continuous">
    <parent link="link3" />
    <child link="link4" />
    <origin xyz="0 0 0" rpy="0 0 0" />
    <axis xyz="0 0 1" />
    <limit effort="0" velocity="0" />
    <mimic joint="lift" multiplier="-1" offset="0.1" />
  </joint>
  <link name="tool" />
  <joint name="tool_fixed" type="fixed">
    <parent link="link4" />
    <child link="tool" />
    <origin xyz="0.05 0 0" rpy="0 0.2 0" />
  </joint>
  <link name="tool/payload">
    <inertial>
      <origin xyz="0 0 0" rpy="0 0 0" />
      <mass value="0.1" />
      <inertia ixx="0" ixy="0" ixz="0" iyy="0" iyz="0" izz="0" />
    </inertial>
  </link>
  <joint name="tool/payload_fixed" type="fixed">
    <parent link="tool" />
    <child link="tool/payload" />
    <origin xyz="0 0 0" rpy="0 0 0" />
  </joint>
</robot>
