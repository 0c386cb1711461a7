// The microcontroller's side of Armwright's pwm driver, protocol version 1. Not run on real hardware.
//
// A frame is a line: $FIELDS*CRC, with the CRC-16/CCITT-FALSE of FIELDS as four capital hex digits.
//   in   P,width,...                       a pulse width for each channel, 1000 to 2000 us
//   in   R                                 leave the time-out, and take pulses again
//   out  S,1,timeout_ms,flags,count,...    every 10 ms. Flags: 1 E-stop, 2 fault, 4 timed out
// The board starts timed out. Then, and on an E-stop or a fault, every pulse is neutral until R.

#include <Servo.h>

const int CHANNELS = 7;  // One for each joint, in the arm's order.
const int MOTOR_PINS[CHANNELS] = {2, 3, 4, 5, 6, 7, 8};
const int SENSOR_PINS[CHANNELS] = {A0, A1, A2, A3, A4, A5, A6};
const int ESTOP_PIN = 9;   // A normally closed switch to ground, so that a cut wire stops too.
const int FAULT_PIN = 10;  // A controller pulls it low.
const unsigned long TIMEOUT_MS = 200, REPORT_MS = 10;
const int NEUTRAL = 1500, SHORTEST = 1000, LONGEST = 2000;

Servo motors[CHANNELS];
char line[16 + 5 * CHANNELS];
unsigned int length = 0;
unsigned long fed = 0, reported = 0;
bool stopped = true;

// Replace this with your own encoders. The example's counts are for 12 bits.
long readPosition(int channel) { return analogRead(SENSOR_PINS[channel]); }

uint16_t checksum(const char *text, unsigned int size) {
  uint16_t crc = 0xFFFF;
  for (unsigned int i = 0; i < size; i++) {
    crc ^= (uint16_t)(uint8_t)text[i] << 8;
    for (int bit = 0; bit < 8; bit++) crc = crc & 0x8000 ? (crc << 1) ^ 0x1021 : crc << 1;
  }
  return crc;
}

int inputFlags() { return (digitalRead(ESTOP_PIN) == HIGH) | (digitalRead(FAULT_PIN) == LOW) << 1; }

void stopMotors() {
  stopped = true;
  for (int i = 0; i < CHANNELS; i++) motors[i].writeMicroseconds(NEUTRAL);
}

void takePulses(char *next) {
  long widths[CHANNELS];
  for (int i = 0; i < CHANNELS; i++) {
    if (*next != ',') return;
    widths[i] = strtol(next + 1, &next, 10);
    if (widths[i] < SHORTEST || widths[i] > LONGEST) return;
  }
  if (*next != '*') return;
  for (int i = 0; i < CHANNELS; i++) motors[i].writeMicroseconds(widths[i]);
  fed = millis();
}

void takeLine() {
  line[length] = '\0';
  if (length < 7 || line[0] != '$' || line[length - 5] != '*') return;
  char expected[5];
  sprintf(expected, "%04X", (unsigned int)checksum(line + 1, length - 6));
  if (strcmp(expected, line + length - 4) != 0) return;
  if (line[1] == 'P' && !stopped) takePulses(line + 2);
  if (line[1] == 'R' && !inputFlags()) {
    stopped = false;
    fed = millis();
  }
}

void report() {
  char text[24 + 12 * CHANNELS];
  int flags = inputFlags();
  int size = sprintf(text, "$S,1,%lu,%d", TIMEOUT_MS, flags ? flags : stopped << 2);
  for (int i = 0; i < CHANNELS; i++) size += sprintf(text + size, ",%ld", readPosition(i));
  size += sprintf(text + size, "*%04X\n", (unsigned int)checksum(text + 1, size - 1));
  if (Serial.availableForWrite() >= min(size, 60)) Serial.write(text, size);  // Never wait long.
}

void setup() {
  pinMode(ESTOP_PIN, INPUT_PULLUP);
  pinMode(FAULT_PIN, INPUT_PULLUP);
  for (int i = 0; i < CHANNELS; i++) motors[i].attach(MOTOR_PINS[i], SHORTEST, LONGEST);
  stopMotors();
  Serial.begin(115200);
}

void loop() {
  if (inputFlags() || millis() - fed > TIMEOUT_MS) stopMotors();
  for (int i = 0; i < 256 && Serial.available(); i++) {
    char c = Serial.read();
    if (c == '\n') takeLine();
    if (c == '\n' || c == '$' || length + 1 >= sizeof line) length = 0;
    if (c != '\n') line[length++] = c;
  }
  if (millis() - reported >= REPORT_MS) {
    reported = millis();
    report();
  }
}
