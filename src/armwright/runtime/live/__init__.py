"""The runtime on the real clock.

In the parent process, `teleop` starts the loop, a `client` sends commands through the `connection`,
and `recorder` stores the statuses. In the child, `process` runs the loop at the rate of `pace`, and
exchanges the messages of `protocol` through the `mailbox`. `session` adds the ROS node for
`armwright teleop`.
"""
