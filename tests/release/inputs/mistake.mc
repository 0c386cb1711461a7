int main() {
    gun_onn();
}
