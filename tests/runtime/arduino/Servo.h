// As much of an Arduino as the sketch needs. Its serial line is standard input and output, on
// which ~ is a millisecond, ! opens the E-stop, and ? is echoed. Each sensor reads its own pulse.
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
using std::min;

enum { LOW, HIGH, INPUT_PULLUP, A0 = 100, A1, A2, A3, A4, A5, A6 };
int pulses[16], waiting = EOF;
bool estop;
unsigned long clock_ms;

unsigned long millis() { return clock_ms; }
void pinMode(int, int) {}
int digitalRead(int pin) { return pin == 9 ? estop : HIGH; }
int analogRead(int pin) { return pulses[pin - A0 + 2]; }

struct Servo {
  int pin;
  void attach(int number, int, int) { pin = number; }
  void writeMicroseconds(int width) { pulses[pin] = width; }
};

struct {
  void begin(long) {}
  int available() { return waiting != EOF; }
  int availableForWrite() { return 63; }
  int read() { int c = waiting; waiting = EOF; return c; }
  void write(const char *text, int size) { fwrite(text, 1, size, stdout); }
} Serial;

void setup(), loop();

int main() {
  setup();
  for (int c; (c = getchar()) != EOF; loop()) {
    if (c == '~') clock_ms++;
    else if (c == '!') estop = true;
    else if (c == '?') putchar(c), fflush(stdout);
    else waiting = c;
  }
}
