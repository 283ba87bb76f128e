"""Samples the sensor at 200 Hz. docs/encoder.md has the log's format."""

import time

import panel
from sensors import AS5048A, AS5600
from storage import Files, Usb

FORMAT = 1
_PERIOD_US, _SAVE_US = 5000, 500_000


class Clock:
    """Microseconds since the start. `ticks_us` wraps every 18 minutes, and tells intervals of only half that."""

    def __init__(self) -> None:
        self._ticks, self._us = time.ticks_us(), 0

    def now(self) -> int:
        ticks = time.ticks_us()
        self._us += time.ticks_diff(ticks, self._ticks)
        self._ticks = ticks
        return self._us


class Logger:
    def __init__(self, sensor: AS5600 | AS5048A, storage: Usb | Files, controls: panel.Panel) -> None:
        self._sensor, self._storage, self._panel = sensor, storage, controls
        self.restart()

    def restart(self) -> None:
        self._clock, self._due_us, self._saved_us = Clock(), 0, 0
        self._header = f"#start,{FORMAT}\n#bits,{self._sensor.bits}\nt_us,counts\n"
        self._lines: list[str] = []
        self._errors, self._magnet, self._state = 0, "", panel.LOGGING

    def step(self) -> None:
        """Waits for the next sample's time, and takes it."""
        time.sleep_us(max(self._due_us - self._clock.now(), 0))
        now = self._clock.now()
        # After a slow write, carry on from here: samples taken in a rush would add nothing.
        self._due_us = max(self._due_us + _PERIOD_US, now + _PERIOD_US // 2)
        try:
            self._lines.append(f"{now},{self._sensor.angle()}\n")
        except OSError:
            self._errors += 1
        if self._panel.pressed(now):
            self._lines.append(f"#mark,{now}\n")
        self._panel.show(now, self._state)
        if now - self._saved_us >= (0 if isinstance(self._storage, Usb) else _SAVE_US):
            self.save()

    def _check_magnet(self) -> None:
        try:
            magnet = self._sensor.magnet()
        except OSError:
            self._errors += 1
            return
        if magnet != self._magnet:
            self._lines.append(f"#magnet,{magnet}\n")
        self._magnet = magnet

    def save(self) -> None:
        self._saved_us, sampled = self._clock.now(), bool(self._lines)
        self._check_magnet()
        if self._errors:
            self._lines.append(f"#bus_errors,{self._errors}\n")
        try:
            self._storage.write(self._header + "".join(self._lines))
            self._header = ""
            self._state = (
                panel.NOT_LOGGING if not sampled else panel.LOGGING if self._magnet == "ok" else panel.BAD_MAGNET
            )
        except OSError:  # Full, or the card is out. Spoil any half-written line, so that it is not read.
            self._header, self._state = self._header or "?\n", panel.NOT_LOGGING
        self._lines, self._errors = [], 0
