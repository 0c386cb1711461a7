// 2. A polynomial move
// It is straight in the joints, so the tip swings. The ends are slow, so
// they get more paint.
// setup: {version: 1, arm: painter}

const double L1 = 40, L2 = 30;

// The joint angles that put the tip at x, y, by the law of cosines.
matrix angles(double x, double y) {
    double elbow = acos((x * x + y * y - L1 * L1 - L2 * L2) / (2 * L1 * L2));
    return [atan2(y, x) - atan2(L2 * sin(elbow), L1 + L2 * cos(elbow)); elbow];
}

// Queue a cubic for each joint, from rest at `from` to rest at `to`.
void move(matrix from, matrix to, double T) {
    matrix travel = to - from;
    queue_velocity_polynomials([zeros(2, 1), 6 * travel / (T * T), -6 * travel / (T * T * T)], T);
}

int main() {
    matrix start = joint_positions(), a = angles(32, 12), b = angles(48, 18);
    move(start, a, 2);
    gun_on();
    move(a, b, 6);
    gun_off();
}
