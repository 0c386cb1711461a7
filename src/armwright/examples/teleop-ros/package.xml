<?xml version="1.0"?>
<package format="2">
  <name>armwright_ros</name>
  <version>1.0.0</version>
  <description>Starts Armwright's ROS 1 node. It needs no build, only ROS_PACKAGE_PATH.</description>
  <maintainer email="you@example.com">Your team</maintainer>
  <license>MIT</license>
  <exec_depend>robot_state_publisher</exec_depend>
  <exec_depend>rviz</exec_depend>
</package>
