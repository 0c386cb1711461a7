// 3. Painting with polynomials
// The rows arch and their ends are dark: nothing here controls the tip
// between two points.
// setup: {version: 1, arm: painter}

const double L1 = 40, L2 = 30;
const double GAP = 0.25, SPEED = 1;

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
    matrix q = joint_positions();
    for (int row = 0; row * GAP <= 10; row++) {
        double y = 10 + row * GAP, way = row % 2 == 0 ? 1 : -1;
        matrix start = angles(40 - 11 * way, y), end = angles(40 + 11 * way, y);
        move(q, start, 1);
        gun_on();
        move(start, end, 22 / SPEED);
        gun_off();
        q = end;
    }
}
