// 5. Adding position feedback
// Each tick takes away most of the error. A gain of over 2 / tick_period()
// would be unstable.
// setup: {version: 1, arm: painter}

const double L1 = 40, L2 = 30;
const double GAP = 0.25, SPEED = 10, FLOW = 14;

int row = 0;
bool painting = false;

// The joint angles that put the tip at x, y, by the law of cosines.
matrix angles(double x, double y) {
    double elbow = acos((x * x + y * y - L1 * L1 - L2 * L2) / (2 * L1 * L2));
    return [atan2(y, x) - atan2(L2 * sin(elbow), L1 + L2 * cos(elbow)); elbow];
}

// The Jacobian: how fast the tip moves in x and y, for each joint's velocity.
matrix jacobian(matrix q) {
    double s1 = sin(q(1)), s12 = sin(q(1) + q(2));
    double c1 = cos(q(1)), c12 = cos(q(1) + q(2));
    return [-L1 * s1 - L2 * s12, -L2 * s12;
             L1 * c1 + L2 * c12,  L2 * c12];
}

void control() {
    matrix q = joint_positions(), tip = tip_position();
    double y = 10 + row * GAP, way = row % 2 == 0 ? 1 : -1;
    if (!painting) {
        // Go to the row's start, 1 unit outside the canvas, slowly enough to stop there.
        matrix left = angles(40 - 11 * way, y) - q;
        set_joint_velocities(left * fmin(0.5 / tick_period(), 2 / sqrt(norm(left) + 1e-12)));
        painting = norm(left) < 1e-6;
    }
    if (painting && way * (tip(1) - 40) < 11) {
        gun_on();
        double gain = 0.9 / tick_period();
        set_joint_velocities(jacobian(q) \ [way * SPEED; gain * (y - tip(2))]);
    } else if (painting) {
        gun_off();
        set_joint_velocities([0; 0]);
        painting = false;
        row++;
        if (row * GAP > 10) finish();
    }
}

int main() {
    set_nozzle(MEDIUM, MEDIUM);
    set_flow(FLOW);
    on_tick(control);
}
