// 4. Painting with the inverse Jacobian
// The tip's velocity is J times the joints'. Differentiate x = L1 cos(q1) +
// L2 cos(q1 + q2), and y likewise, to get J.
// Target: Paint an even red: a mean coat of 214 to 234, and a variation of
// at most 0.03.
// setup: {version: 1, arm: painter}

const double L1 = 40, L2 = 30;
const double GAP = 0.25, SPEED = 1, FLOW = 7;

int row = 0;
bool painting = false;

// The joint angles that put the tip at x, y, by the law of cosines.
matrix angles(double x, double y) {
    double elbow = acos((x * x + y * y - L1 * L1 - L2 * L2) / (2 * L1 * L2));
    return [atan2(y, x) - atan2(L2 * sin(elbow), L1 + L2 * cos(elbow)); elbow];
}

// The Jacobian: how fast the tip moves in x and y, for each joint's velocity.
matrix jacobian(matrix q) {
    // Your turn. This is right only at the start, where q is [0; 90 degrees].
    return [-L2, -L2;
             L1,   0];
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
        set_joint_velocities(jacobian(q) \ [way * SPEED; 0]);
    } else if (painting) {
        gun_off();
        set_joint_velocities([0; 0]);
        painting = false;
        row++;
        if (row * GAP > 10) finish();
    }
}

int main() {
    set_nozzle(LARGE, SMALL);
    set_flow(FLOW);
    on_tick(control);
}
