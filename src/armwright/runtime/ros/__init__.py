"""ROS 1 and ROS 2 nodes, over the user's own rospy or rclpy."""
