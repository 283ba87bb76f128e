"""A simulated board for MicroPython: its clock, its pins, and chips that answer as their data sheets say."""

import json
import math
import sys
import time

SCENE = json.loads(sys.argv[1])
_TICKS = 1 << 30
now_us = 0
log = []  # What the LED and the buzzer did.


class PowerCut(BaseException):
    pass


class Time:
    """Stands in for the `time` module. Its counter wraps a second after the start."""

    @staticmethod
    def ticks_us():
        return (now_us - 1_000_000) % _TICKS

    @staticmethod
    def ticks_diff(a, b):
        return (a - b + _TICKS // 2) % _TICKS - _TICKS // 2

    @staticmethod
    def sleep_us(us):
        global now_us
        now_us += us
        if now_us > SCENE["seconds"] * 1e6:
            raise PowerCut
        if SCENE.get("real_time"):
            time.sleep_us(us)


def during(name):
    return any(start <= now_us / 1e6 < end for start, end in SCENE.get(name, ()))


def _angle(bits):
    return int((0.95 + 0.1 * math.sin(3 * now_us / 1e6)) % 1 * (1 << bits))


class Pin:
    IN, OUT, PULL_UP = 1, 3, 2

    def __init__(self, number, mode=IN, pull=None, value=0):
        self.number, self.level = number, value

    def __call__(self, level=None):
        if level is None:
            return not during("pressed")
        if bool(level) != bool(self.level) and self.number == 2:
            log.append(["led", now_us / 1e6, bool(level)])
        if self.number == 5:
            SPI.selected = not level
        self.level = level


class PWM:
    def __init__(self, pin, freq, duty_u16):
        self.hz = freq

    def freq(self, hz):
        self.hz = hz

    def duty_u16(self, duty):
        log.append(["buzzer", now_us / 1e6, self.hz if duty else 0])


class I2C:
    def __init__(self, number, scl, sda, freq, timeout):
        assert timeout // 10_000 > 0, "under ESP-IDF 5.5 this is no time at all"

    def readfrom_mem(self, address, register, count):
        Time.sleep_us(130)
        if during("bus_down") or address != {"as5600": 0x36, "as5600l": 0x40}[SCENE["sensor"]]:
            raise OSError(19)
        # The status register's unused bits are not zero on real chips.
        registers = {0x0B: 0x47 | 0x20 | 0x10 * during("weak"), 0x0C: _angle(12) >> 8, 0x0D: _angle(12) & 0xFF}
        return bytes(registers[register + n] for n in range(count))


class SPI:
    """An AS5048A: each frame carries the answer to the one before, and an error stays until it is read."""

    selected = False

    def __init__(self, number, baudrate, polarity, phase, sck, mosi, miso):
        assert (polarity, phase) == (0, 1) and baudrate <= 10_000_000
        self.answer, self.error = 0, False

    def write_readinto(self, frame, reply):
        assert SPI.selected
        Time.sleep_us(30)
        noise, command = 0x0100 * during("bus_down"), frame[0] << 8 | frame[1]
        word = self.answer | self.error << 14
        reply[:] = ((word | bin(word).count("1") % 2 << 15) ^ noise).to_bytes(2, "big")
        register = command & 0x3FFF
        self.error = bin(command ^ noise).count("1") % 2 or (self.error and register != 0x0001)
        self.answer = {0x3FFF: _angle(14), 0x3FFD: 0x180 | 0x800 * during("weak")}.get(register, 0) * (
            command >> 14 & 1
        )


class SoftSPI:
    def __init__(self, sck, mosi, miso):
        pass
