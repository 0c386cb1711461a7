// 6. A curved canvas
// The canvas is part of a cylinder of radius R, with its top at x = 40,
// z = -2. A third joint slides along z. Keep the speed along the surface.
// Target: Stay 2 above the surface, within 0.05. Paint a mean coat of 214
// to 234, with a variation of at most 0.02.
// setup: {version: 1, arm: slider-painter,
//         canvas: {shape: cylinder, radius: 12}}

const double L1 = 40, L2 = 30, R = 12, GAP = 0.25, SPEED = 2;
int row = 0;
double s = -11;  // Along the canvas, from its middle.
bool painting = false;

// The Jacobian: how fast the tip moves in x and y, for each joint's velocity.
matrix jacobian(matrix q) {
    double s1 = sin(q(1)), s12 = sin(q(1) + q(2));
    double c1 = cos(q(1)), c12 = cos(q(1) + q(2));
    return [-L1 * s1 - L2 * s12, -L2 * s12;
             L1 * c1 + L2 * c12,  L2 * c12];
}

// Where the gun should be, to paint the point s of the row at y.
matrix place(double s, double y) {
    return [40 + s; y; 0];  // Your turn. This is for a flat canvas.
}

void control() {
    double way = row % 2 == 0 ? 1 : -1;
    if (painting) s += way * SPEED * tick_period();
    matrix error = place(s, 10 + row * GAP) - tip_position();
    matrix J = [jacobian(joint_positions()), [0; 0]; 0, 0, 1];
    set_joint_velocities(J \ error * (painting ? 1 / tick_period() : 5));
    if (!painting && norm(error) < 0.001) {
        painting = true;
        gun_on();
    } else if (painting && way * s >= 11) {
        painting = false;
        gun_off();
        row++;
        if (row * GAP > 10) finish();
    }
}

int main() {
    set_nozzle(LARGE, SMALL);
    set_flow(14);
    on_tick(control);
}
