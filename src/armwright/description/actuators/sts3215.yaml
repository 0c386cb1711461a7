# The Feetech STS3215 servo at 7.4 V, with all values at its output shaft.
# Duclusaud, Passault, Padois and Ly fitted them to a real servo: "Extended Friction Models for the
# Physics Simulation of Servo Actuators" (ICRA 2025; Rhoban/bam). They are fits, not ratings.
version: 1
motor: {torque_constant: 1.2116 Nm/A, resistance: 2.6762 ohm, voltage: 7.4 V}
drive: {type: servo, gain: 5.312, max_duty: 0.97, encoder: 4096 counts}
gear_ratio: 1
rotor_inertia: 0.02840 kg m^2
friction: 0.0524 Nm
damping: 0.0591 N m s/rad
