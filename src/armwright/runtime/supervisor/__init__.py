"""The supervisor: all that lies between the inputs and a driver.

`supervisor.Supervisor.step` runs these stages on a copy of the `state`:

1. `dropouts` and `jumps` check the feedback.
2. `latch` latches E-stops and faults, and answers requests to clear them.
3. `arbiter` decides which input has control, and `aims` validates that input's command.
4. `servo` and `resolved_rates` turn a motion of the tool into joint velocities.
5. `limiter` and `next_velocity` make a setpoint that keeps every limit.
"""
