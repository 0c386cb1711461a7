// The microcontroller's side of Armwright's pwm driver, protocol version 1. Not run on real hardware.
//
// A frame is a line: $FIELDS*CRC, with the CRC-16/CCITT-FALSE of FIELDS as four capital hex digits.
//   in   P,width,...                       a pulse width for each channel, 1000 to 2000 us
//   in   L,patience_ms,dead_band_us,ramp_ms,...
//                                          each channel takes ramp_ms from neutral to full speed, and
//                                          ramps to neutral when no P has come for patience_ms
//   in   R                                 leave the time-out, and take pulses again
//   out  S,1,timeout_ms,flags,count,...    every 10 ms. Flags: 1 E-stop, 2 fault, 4 timed out,
//                                          8 pulses were missed, and the ramps have yet to catch up
// The board starts timed out. Then, and on an E-stop or a fault, every pulse is neutral until R.
//
// Timers make the pulses, so they go on if loop() hangs. The hardware watchdog then restarts the
// board, which ends them.

// 0 reads analog sensors. 1 reads AS5600 encoders behind a TCA9548A multiplexer, one on each port.
#ifndef SENSORS_ON_I2C
#define SENSORS_ON_I2C 0
#endif

#if defined(ARDUINO_ARCH_ESP32)
#include <ESP32Servo.h>
#else
#include <Servo.h>
#endif
#include <Wire.h>

const int CHANNELS = 7;  // One for each joint, in the arm's order.
const int MOTOR_PINS[CHANNELS] = {2, 3, 4, 5, 6, 7, 8};
const int ESTOP_PIN = 9;   // A normally closed switch to ground, so that a cut wire stops too.
const int FAULT_PIN = 10;  // A controller pulls it low.
const long BAUD = 115200;
const unsigned long TIMEOUT_MS = 200, REPORT_MS = 10, WATCHDOG_MS = 128, I2C_TIMEOUT_MS = 3;
const int NEUTRAL = 1500, SPAN = 500;
const int FLAG_ESTOP = 1, FLAG_FAULT = 2, FLAG_TIMED_OUT = 4, FLAG_RAMPING = 8;

// The hardware watchdog. startWatchdog() gives whether it runs.

#if defined(__AVR__) && !defined(__AVR_XMEGA__)  // Uno, Nano, Mega, Leonardo
#include <avr/wdt.h>
bool startWatchdog() {
  wdt_enable(WDTO_120MS);
  return true;
}
void feedWatchdog() { wdt_reset(); }

#elif defined(ARDUINO_ARCH_RP2040) && !defined(ARDUINO_ARCH_MBED)  // With the arduino-pico core
bool startWatchdog() {
  rp2040.wdt_begin(WATCHDOG_MS);
  return true;
}
void feedWatchdog() { rp2040.wdt_reset(); }

#elif defined(ARDUINO_ARCH_ESP32) && ESP_ARDUINO_VERSION_MAJOR >= 3
#include <esp_task_wdt.h>
bool startWatchdog() {
  esp_task_wdt_config_t config = {};
  config.timeout_ms = WATCHDOG_MS;
  config.trigger_panic = true;  // Otherwise it only prints a warning.
  bool isSet = esp_task_wdt_reconfigure(&config) == ESP_OK || esp_task_wdt_init(&config) == ESP_OK;
  return isSet && esp_task_wdt_add(NULL) == ESP_OK;
}
void feedWatchdog() { esp_task_wdt_reset(); }

#elif defined(ARDUINO_ARCH_RENESAS)  // UNO R4
#include <WDT.h>
bool startWatchdog() { return WDT.begin(WATCHDOG_MS); }
void feedWatchdog() { WDT.refresh(); }

#elif defined(__IMXRT1062__)  // Teensy 4, with the library WDT_T4
#include <Watchdog_t4.h>
WDT_T4<WDT3> watchdog;
bool startWatchdog() {
  WDT_timings_t config;
  config.timeout = WATCHDOG_MS;  // WDT3 counts in milliseconds.
  watchdog.begin(config);
  return true;
}
void feedWatchdog() { watchdog.feed(); }

#elif defined(ARDUINO_ARCH_SAMD) || defined(KINETISK)  // Zero, Teensy 3, with Adafruit SleepyDog
#include <Adafruit_SleepyDog.h>
bool startWatchdog() { return Watchdog.enable(WATCHDOG_MS) > 0; }
void feedWatchdog() { Watchdog.reset(); }

#else
#error "No hardware watchdog is known for this board. Write startWatchdog() and feedWatchdog() here."
#endif

// The sensors. Replace these with your own. The example's counts are for 12 bits.
// readPosition() gives false if it fails, which stops the motors as a fault.

#if SENSORS_ON_I2C
const int MULTIPLEXER = 0x70, ENCODER = 0x36, RAW_ANGLE = 0x0C;

void startSensors() {
  Wire.begin();
  Wire.setClock(400000);
  // A bus that noise has jammed must not block for ever. On other cores the watchdog ends that.
#if defined(__AVR__) && !defined(__AVR_XMEGA__)
  Wire.setWireTimeout(1000 * I2C_TIMEOUT_MS, true);
#elif defined(ARDUINO_ARCH_RP2040) && !defined(ARDUINO_ARCH_MBED)
  Wire.setTimeout(I2C_TIMEOUT_MS, true);
#elif defined(ARDUINO_ARCH_ESP32)
  Wire.setTimeOut(I2C_TIMEOUT_MS);
#endif
}

bool sendByte(int address, uint8_t value) {
  Wire.beginTransmission(address);
  Wire.write(value);
  return Wire.endTransmission() == 0;
}

bool readPosition(int channel, long &count) {
  if (!sendByte(MULTIPLEXER, 1 << channel) || !sendByte(ENCODER, RAW_ANGLE)) return false;
  if (Wire.requestFrom(ENCODER, 2) != 2) return false;
  long high = Wire.read() & 0x0F;
  count = high << 8 | Wire.read();
  return true;
}

#else
const int SENSOR_PINS[CHANNELS] = {A0, A1, A2, A3, A4, A5, A6};

void startSensors() {}

bool readPosition(int channel, long &count) {
  count = analogRead(SENSOR_PINS[channel]);
  return true;
}
#endif

// The motors. An effort is how far a pulse is beyond the dead band, in microseconds.

Servo motors[CHANNELS];
float efforts[CHANNELS];
long wantedEfforts[CHANNELS];
long rampsMs[CHANNELS];  // 0, until an L comes, is no ramp.
long deadBand = 0;
unsigned long patienceMs = TIMEOUT_MS;
unsigned long fedAt = 0, rampedAt = 0, reportedAt = 0;
bool isStopped = true, isRamping = false, hasWatchdog = false, hasSensorFailed = false;

int inputFlags() {
  int flags = 0;
  if (digitalRead(ESTOP_PIN) == HIGH) flags |= FLAG_ESTOP;
  if (digitalRead(FAULT_PIN) == LOW || hasSensorFailed || !hasWatchdog) flags |= FLAG_FAULT;
  return flags;
}

void stopMotors() {
  isStopped = true;
  isRamping = false;
  for (int i = 0; i < CHANNELS; i++) {
    wantedEfforts[i] = 0;
    efforts[i] = 0;
    motors[i].writeMicroseconds(NEUTRAL);
  }
}

void rampMotors(unsigned long elapsedMs) {
  bool isSilent = millis() - fedAt > patienceMs;
  bool hasCaughtUp = true;
  for (int i = 0; i < CHANNELS; i++) {
    if (isSilent) wantedEfforts[i] = 0;
    float wanted = wantedEfforts[i];
    float most = rampsMs[i] ? (float)(SPAN - deadBand) * elapsedMs / rampsMs[i] : 2 * SPAN;
    efforts[i] = constrain(wanted, efforts[i] - most, efforts[i] + most);
    if (efforts[i] != wanted) hasCaughtUp = false;
    long offset = lround(efforts[i]);
    if (offset > 0) offset += deadBand;
    if (offset < 0) offset -= deadBand;
    motors[i].writeMicroseconds(NEUTRAL + offset);
  }
  isRamping = isSilent || (isRamping && !hasCaughtUp);
}

// The serial line.

char line[24 + 5 * CHANNELS];
unsigned int length = 0;
long counts[CHANNELS];
int mostRoom = 0;

uint16_t checksum(const char *text, unsigned int size) {
  uint16_t crc = 0xFFFF;
  for (unsigned int i = 0; i < size; i++) {
    crc ^= (uint16_t)(uint8_t)text[i] << 8;
    for (int bit = 0; bit < 8; bit++) crc = crc & 0x8000 ? (crc << 1) ^ 0x1021 : crc << 1;
  }
  return crc;
}

// Gives whether the frame has just this many numbers, each from least to most.
bool readNumbers(long *numbers, int count, long least, long most) {
  char *next = line + 2;
  for (int i = 0; i < count; i++) {
    if (*next != ',') return false;
    numbers[i] = strtol(next + 1, &next, 10);
    if (numbers[i] < least || numbers[i] > most) return false;
  }
  return *next == '*';
}

void takePulses() {
  long widths[CHANNELS];
  if (!readNumbers(widths, CHANNELS, NEUTRAL - SPAN, NEUTRAL + SPAN)) return;
  for (int i = 0; i < CHANNELS; i++) {
    long offset = widths[i] - NEUTRAL;
    wantedEfforts[i] = offset - constrain(offset, -deadBand, deadBand);
  }
  fedAt = millis();
}

void takeRamps() {
  long numbers[2 + CHANNELS];
  if (!readNumbers(numbers, 2 + CHANNELS, 0, 9999) || numbers[1] > SPAN / 2) return;
  patienceMs = numbers[0];
  deadBand = numbers[1];
  for (int i = 0; i < CHANNELS; i++) rampsMs[i] = numbers[2 + i];
}

void takeLine() {
  line[length] = '\0';
  if (length < 7 || line[0] != '$' || line[length - 5] != '*') return;
  char expected[5];
  sprintf(expected, "%04X", (unsigned int)checksum(line + 1, length - 6));
  if (strcmp(expected, line + length - 4) != 0) return;
  if (line[1] == 'P' && !isStopped) takePulses();
  if (line[1] == 'L') takeRamps();
  if (line[1] == 'R' && !inputFlags()) {
    isStopped = false;
    fedAt = millis();
  }
}

// A report is skipped if the host has not taken the last, so that writing never waits long.
// Some cores always say that there is no room, so the most that was ever seen counts as enough.
bool hasRoomFor(int size) {
  int room = Serial.availableForWrite();
  if (room > mostRoom) mostRoom = room;
  return room >= size || room == mostRoom;
}

void report() {
  hasSensorFailed = false;
  for (int i = 0; i < CHANNELS; i++) {
    if (!readPosition(i, counts[i])) hasSensorFailed = true;
  }
  int flags = inputFlags();
  if (!flags && isStopped) flags = FLAG_TIMED_OUT;
  if (isRamping) flags |= FLAG_RAMPING;
  char text[24 + 12 * CHANNELS];
  int size = sprintf(text, "$S,1,%lu,%d", TIMEOUT_MS, flags);
  for (int i = 0; i < CHANNELS; i++) size += sprintf(text + size, ",%ld", counts[i]);
  size += sprintf(text + size, "*%04X\n", (unsigned int)checksum(text + 1, size - 1));
  if (hasRoomFor(size)) Serial.write((const uint8_t *)text, size);
}

void setup() {
  pinMode(ESTOP_PIN, INPUT_PULLUP);
  pinMode(FAULT_PIN, INPUT_PULLUP);
  for (int i = 0; i < CHANNELS; i++) motors[i].attach(MOTOR_PINS[i], NEUTRAL - SPAN, NEUTRAL + SPAN);
  stopMotors();
  Serial.begin(BAUD);
  startSensors();
  hasWatchdog = startWatchdog();
}

void loop() {
  feedWatchdog();
  if (inputFlags() || millis() - fedAt > TIMEOUT_MS) stopMotors();
  for (int i = 0; i < 256 && Serial.available(); i++) {
    char c = Serial.read();
    if (c == '\n') takeLine();
    if (c == '\n' || c == '$' || length + 1 >= sizeof line) length = 0;
    if (c != '\n') line[length++] = c;
  }
  unsigned long now = millis();
  if (now != rampedAt && !isStopped) rampMotors(now - rampedAt);
  rampedAt = now;
  if (now - reportedAt >= REPORT_MS) {
    reportedAt = now;
    report();
  }
}
