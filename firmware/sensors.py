"""Magnetic angle sensors. A failed reading raises OSError."""

from machine import I2C, SPI, Pin

_EIO = 5


class AS5600:
    bits = 12
    _STATUS, _RAW_ANGLE = 0x0B, 0x0C
    _FOUND, _WEAK, _STRONG = 0x20, 0x10, 0x08

    def __init__(self, bus: I2C, address: int) -> None:
        self._bus, self._address = bus, address

    def angle(self) -> int:
        high, low = self._bus.readfrom_mem(self._address, self._RAW_ANGLE, 2)
        return (high & 0x0F) << 8 | low

    def magnet(self) -> str:
        status = self._bus.readfrom_mem(self._address, self._STATUS, 1)[0]
        if not status & self._FOUND:
            return "missing"
        return "weak" if status & self._WEAK else "strong" if status & self._STRONG else "ok"


def _parity(word: int) -> int:
    for shift in (8, 4, 2, 1):
        word ^= word >> shift
    return word & 1


class AS5048A:
    bits = 14
    _CLEAR_ERROR, _DIAGNOSTICS, _ANGLE = 0x0001, 0x3FFD, 0x3FFF
    _READ = _ERROR = 0x4000
    _OVERFLOW, _STRONG, _WEAK = 0x200, 0x400, 0x800

    def __init__(self, bus: SPI, select: Pin) -> None:
        self._bus, self._select, self._reply = bus, select, bytearray(2)

    def _ask(self, register: int) -> int:
        """Gives the answer to the question before."""
        word = self._READ | register
        self._select(0)
        try:
            self._bus.write_readinto((word | _parity(word) << 15).to_bytes(2, "big"), self._reply)
        finally:
            self._select(1)
        return self._reply[0] << 8 | self._reply[1]

    def _read(self, register: int) -> int:
        self._ask(register)
        word = self._ask(self._ANGLE)
        if _parity(word) or word & self._ERROR:
            self._ask(self._CLEAR_ERROR)
            raise OSError(_EIO)
        return word & 0x3FFF

    def angle(self) -> int:
        return self._read(self._ANGLE)

    def magnet(self) -> str:
        status = self._read(self._DIAGNOSTICS)
        if not status or status & self._OVERFLOW:  # A chip that has started always sets one bit.
            return "missing"
        return "weak" if status & self._WEAK else "strong" if status & self._STRONG else "ok"


def open_sensor(name: str, pins: dict[str, int]) -> AS5600 | AS5048A:
    if name == "as5048a":
        wires = {wire: Pin(pins[wire]) for wire in ("sck", "mosi", "miso")}
        bus = SPI(1, baudrate=2_000_000, polarity=0, phase=1, **wires)
        return AS5048A(bus, Pin(pins["sensor_cs"], Pin.OUT, value=1))
    address = {"as5600": 0x36, "as5600l": 0x40}[name]
    # The timeout is counted in whole ticks of 10 ms, and the first may be nearly over.
    return AS5600(I2C(0, scl=Pin(pins["scl"]), sda=Pin(pins["sda"]), freq=400_000, timeout=20_000), address)
