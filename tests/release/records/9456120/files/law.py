class Spring:
    """A user's law, which unpacks what it is given."""

    def __init__(self, context, stiffness, damping):
        self.arm = context.arm
        self.stiffness = stiffness
        self.damping = damping

    def initial_state(self, measured):
        return []

    def step(self, state, measured, reference):
        _, q, qd, _ = measured
        target, target_velocity, _ = reference
        feedback = self.stiffness * (target - q) + self.damping * (target_velocity - qd)
        return self.arm.gravity_torque(q) + feedback, state
