// The worked solutions of the lab's exercises, and one in Python.

// 1. Simultaneous equations
// setup: {version: 1, arm: painter}

int main() {
    double T = 2;
    matrix A = [1, 0, 0,     0;           // q(0)
                0, 1, 0,     0;           // the velocity at 0
                1, T, T * T, T * T * T;   // q(T)
                0, 1, 2 * T, 3 * T * T];  // the velocity at T
    matrix b = [0; 0; 1; 0];
    matrix c = A \ b;
    printf("c = %g\n", c');
}
