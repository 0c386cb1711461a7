// 2. A polynomial move
// The arm takes velocities, so differentiate the cubic of exercise 1. Why
// is the stroke bent? The cubic is kinder to the joints, but its coat is
// less even than this one's. Why are its ends darker?
// Target: Paint one stroke from (32, 12) to (48, 18), within 0.01, with a
// coverage of at least 0.02. At its ends it may have 0.1 of its top speed.
// setup: {version: 1, arm: painter}

const double L1 = 40, L2 = 30;

// The joint angles that put the tip at x, y, by the law of cosines.
matrix angles(double x, double y) {
    double elbow = acos((x * x + y * y - L1 * L1 - L2 * L2) / (2 * L1 * L2));
    return [atan2(y, x) - atan2(L2 * sin(elbow), L1 + L2 * cos(elbow)); elbow];
}

// Queue a cubic for each joint, from rest at `from` to rest at `to`.
void move(matrix from, matrix to, double T) {
    // Your turn. This velocity is constant. A row [a, b, c] means a + b t + c t^2.
    queue_velocity_polynomials((to - from) / T, T);
}

int main() {
    matrix start = joint_positions(), a = angles(32, 12), b = angles(48, 18);
    move(start, a, 2);
    gun_on();
    move(a, b, 6);
    gun_off();
}
