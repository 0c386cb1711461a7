// Seven exercises for the painting lab, each with a starter.

// 1. Simultaneous equations
// A joint is to turn from 0 to 1 radian in 2 seconds, at rest at both
// ends, along
//     q(t) = c1 + c2 t + c3 t^2 + c4 t^3.
// The four conditions are four equations, A c = b. Complete them, and
// solve for c. This exercise prints its answer, and does not paint.
// Target: Print c = 0 0 0.75 -0.25.
// setup: {version: 1, arm: painter}

int main() {
    double T = 2;
    matrix A = [1, 0, 0, 0;    // q(0)
                0, 1, 0, 0;    // the velocity at 0
                0, 0, 1, 0;    // Your turn: q(T)
                0, 0, 0, 1];   // Your turn: the velocity at T
    matrix b = [0; 0; 1; 0];
    matrix c = A \ b;
    printf("c = %g\n", c');
}
