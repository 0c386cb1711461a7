// 7. Torque and power
// The speed is a trapezoid. Shorter ramps take more torque, and longer ones
// take more power.
// setup: {version: 1, arm: two-link, start: [-1.0020, 1.6752],
//         tick: 0.01 s, dynamics: true, payload: 1 kg,
//         canvas: {size: [0.4, 0.4], position: [0.25, -0.2],
//                  offset: -0.06, resolution: 700},
//         gun: {sizes: [0.014, 0.022, 0.03], stand_off: 0.06,
//               strength: 0.012}}

const double L1 = 0.4, L2 = 0.3;
const double LENGTH = 0.3, T = 1;

// The joint angles that put the tip at x, y, by the law of cosines.
matrix angles(double x, double y) {
    double elbow = acos((x * x + y * y - L1 * L1 - L2 * L2) / (2 * L1 * L2));
    return [atan2(y, x) - atan2(L2 * sin(elbow), L1 + L2 * cos(elbow)); elbow];
}

// How far along the stroke the tip should be at the time t, from 0 to T.
double distance(double t) {
    double ramp = 0.1, speed = LENGTH / (T - ramp);
    if (t < ramp) return speed * t * t / (2 * ramp);
    if (t > T - ramp) return LENGTH - speed * (T - t) * (T - t) / (2 * ramp);
    return speed * (t - ramp / 2);
}

// The joint angles for the time t.
matrix planned(double t) {
    return angles(0.45, -0.15 + distance(fmin(t, T)));
}

void control() {
    double t = time(), tick = tick_period();
    set_joint_velocities((planned(t + tick) - planned(t)) / tick);
    if (t > T + tick) finish();
}

int main() {
    gun_on();
    on_tick(control);
    control();
}
