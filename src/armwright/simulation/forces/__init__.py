"""Forces: torques that follow the motion within a step of the integrator. They add up."""
