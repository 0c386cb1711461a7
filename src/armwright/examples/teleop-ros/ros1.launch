<!-- First: armwright convert rover arm.urdf -->
<launch>
  <arg name="config" default="$(dirname)/teleop-ros.yaml"/>
  <arg name="urdf" default="$(dirname)/arm.urdf"/>
  <arg name="frame" default="base" doc="The URDF's root link"/>
  <arg name="rviz" default="true"/>

  <param name="robot_description" textfile="$(arg urdf)"/>
  <node name="armwright" pkg="armwright_ros" type="armwright_node" args="'$(arg config)'" output="screen" required="true"/>
  <node name="robot_state_publisher" pkg="robot_state_publisher" type="robot_state_publisher">
    <remap from="joint_states" to="/arm/joint_states"/>
  </node>
  <node if="$(arg rviz)" name="rviz" pkg="rviz" type="rviz" args="-d '$(dirname)/ros1.rviz' -f $(arg frame)"/>
</launch>
