# The Dynamixel MX-106 servo at 15 V, with all values at its output shaft.
# Duclusaud, Passault, Padois and Ly fitted them to a real servo: "Extended Friction Models for the
# Physics Simulation of Servo Actuators" (ICRA 2025; Rhoban/bam). They are fits, not ratings.
version: 1
motor: {torque_constant: 2.1914 Nm/A, resistance: 2.9650 ohm, voltage: 15 V}
drive: {type: servo, gain: 5.056, max_duty: 0.9625, encoder: 4096 counts}
gear_ratio: 1
rotor_inertia: 0.02661 kg m^2
friction: 0.1035 Nm
damping: 0.0352 N m s/rad
