<!-- First: armwright convert rover arm.urdf -->
<launch>
  <arg name="config" default="$(dirname)/teleop-ros.yaml"/>
  <arg name="urdf" default="$(dirname)/arm.urdf"/>
  <arg name="frame" default="base" description="The URDF's root link"/>
  <arg name="rviz" default="true"/>

  <executable cmd="armwright teleop --ros 2 $(var config)" output="screen"/>
  <group if="$(var rviz)">
    <node pkg="robot_state_publisher" exec="robot_state_publisher">
      <param name="robot_description" value="$(file-content $(var urdf))" type="str"/>
      <remap from="joint_states" to="/arm/joint_states"/>
    </node>
    <node pkg="rviz2" exec="rviz2" args="-d $(dirname)/ros2.rviz -f $(var frame)"/>
  </group>
</launch>
