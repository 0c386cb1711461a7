// 7. Torque and power
// This arm has masses, and lifts a gun of 1 kg up a wall. Lengths are in
// metres. Run it, and look at the plots: a sudden start takes torque, and a
// high top speed takes power. Find a timing that suits both. Is the cubic
// of exercise 1 good enough?
// Target: Paint one stroke from (0.45, -0.15) to (0.45, 0.15), straight and
// in place within 0.002 m, with a coverage of at least 0.02. Finish in 1.05
// s, with at most 25 N m and 17 W at any joint.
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
    // Your turn. This is at full speed from the first tick to the last.
    return LENGTH * t / T;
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
