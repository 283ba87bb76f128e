"""The button, the LED and the buzzer. Nothing here waits."""

from machine import PWM, Pin

_BOUNCE_US, _CHIRP_US, _MARK_US = 30_000, 200_000, 500_000
_CHIRP_HZ = 1500, 3400
# For how much of what period the LED is lit.
LOGGING, BAD_MAGNET, NOT_LOGGING = (100_000, 2_000_000), (500_000, 1_000_000), (100_000, 200_000)


class Panel:
    def __init__(self, pins: dict[str, int], buzzer: bool) -> None:
        self._button, self._led = Pin(pins["button"], Pin.IN, Pin.PULL_UP), Pin(pins["led"], Pin.OUT)
        self._buzzer = PWM(Pin(pins["buzzer"]), freq=_CHIRP_HZ[0], duty_u16=0) if buzzer else None
        self._down_us, self._marked_us = -2 * _BOUNCE_US, -_MARK_US

    def pressed(self, now_us: int) -> bool:
        """True once for each press, at its first contact."""
        if self._button():
            return False
        fresh, self._down_us = now_us - self._down_us > _BOUNCE_US, now_us
        if fresh:
            self._marked_us = now_us
        return fresh

    def show(self, now_us: int, state: tuple[int, int]) -> None:
        since = now_us - self._marked_us
        self._led(since < _MARK_US or now_us % state[1] < state[0])
        if self._buzzer and since < _MARK_US:
            low, high = _CHIRP_HZ
            self._buzzer.freq(low + (high - low) * min(since, _CHIRP_US) // _CHIRP_US)
            self._buzzer.duty_u16(32768 if since < _CHIRP_US else 0)
