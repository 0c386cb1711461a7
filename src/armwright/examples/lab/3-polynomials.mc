// 3. Painting with polynomials
// Cover the canvas, x 30 to 50 and y 10 to 20, in rows back and forth that
// are GAP apart. Start each 1 unit outside the canvas, and give it one
// cubic for each joint. How even can the coat get?
// Target: Reach a coverage of at least 0.95, and a variation of at most
// 0.3.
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
    matrix q = joint_positions(), start = angles(29, 10), end = angles(51, 10);
    // Your turn: this is the first row only.
    move(q, start, 1);
    gun_on();
    move(start, end, 22 / SPEED);
    gun_off();
}
