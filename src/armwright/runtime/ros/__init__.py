"""ROS 1 and ROS 2 nodes, over the user's own rospy or rclpy.

`ros1` and `ros2` are thin nodes around one `bridge`. The bridge converts messages to commands with
`motions`, `joy`, `gripper_control` and `estops`. `publishers` tracks who is sending, and `inputs`
assigns each sender to one of the supervisor's inputs. `settings` reads the file's section.
"""
