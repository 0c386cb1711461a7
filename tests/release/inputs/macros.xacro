<robot name="macros" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:arg name="length" default="0.4"/>
  <xacro:macro name="segment" params="joint parent child x">
    <link name="${child}">
      <inertial>
        <origin xyz="0.1 0 0"/>
        <mass value="1"/>
        <inertia ixx="0.001" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/>
      </inertial>
    </link>
    <joint name="${joint}" type="revolute">
      <parent link="${parent}"/>
      <child link="${child}"/>
      <origin xyz="${x} 0 0"/>
      <axis xyz="0 1 0"/>
      <limit lower="-2" upper="2" effort="30" velocity="3"/>
      <dynamics damping="0.2" friction="0.1"/>
    </joint>
  </xacro:macro>
  <link name="base"/>
  <xacro:segment joint="shoulder" parent="base" child="upper" x="0"/>
  <xacro:segment joint="elbow" parent="upper" child="lower" x="$(arg length)"/>
</robot>
