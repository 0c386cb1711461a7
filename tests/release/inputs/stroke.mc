// One slow stroke of the shoulder.
int main() {
    matrix speeds = [0.2, 0; 0, 0.05];
    gun_on();
    queue_velocity_polynomials(speeds, 2);
    gun_off();
}
