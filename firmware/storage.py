"""Where lines go: a new file for each start, or the USB port."""

import os
import sys
from binascii import crc32

_PREFIX, _SUFFIX = "encoder", ".csv"


class Usb:
    def write(self, text: str) -> None:
        sys.stdout.write(text)

    def dump(self) -> None:
        sys.stdout.write("#begin\n#end,0\n")

    def erase(self) -> None:
        """Nothing is stored."""


class Files:
    """Each write opens, appends and closes, which is when the file system makes it safe from a power cut."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        last = max([0] + [int(name[len(_PREFIX) : -len(_SUFFIX)]) for name in self._names()])
        self._path = f"{folder}/{_PREFIX}{last + 1:05}{_SUFFIX}"

    def _names(self) -> list[str]:
        ours = (name for name in os.listdir(self._folder or "/") if name.startswith(_PREFIX) and name.endswith(_SUFFIX))
        return sorted(name for name in ours if name[len(_PREFIX) : -len(_SUFFIX)].isdigit())

    def write(self, text: str) -> None:
        with open(self._path, "a") as file:
            file.write(text)

    def dump(self) -> None:
        """Every whole line of every log, and their checksum."""
        checksum = 0
        sys.stdout.write("#begin\n")
        for name in self._names():
            with open(f"{self._folder}/{name}", "rb") as file:
                for line in file:
                    if line.endswith(b"\n") and min(line) >= 10 and max(line) < 127:
                        checksum = crc32(line, checksum)
                        sys.stdout.write(line.decode())
        sys.stdout.write(f"#end,{checksum}\n")

    def erase(self) -> None:
        for name in self._names():
            os.remove(f"{self._folder}/{name}")


def open_storage(name: str, pins: dict[str, int], flash: str = "") -> Usb | Files:
    if name == "usb":
        return Usb()
    if name == "flash":
        return Files(flash)
    import vfs
    from machine import Pin, SoftSPI
    from sdcard import SDCard

    # Its own software bus: the C3's one hardware SPI may be the sensor's, which needs another mode.
    bus = SoftSPI(sck=Pin(pins["sd_sck"]), mosi=Pin(pins["sd_mosi"]), miso=Pin(pins["sd_miso"]))
    vfs.mount(SDCard(bus, Pin(pins["sd_cs"])), flash + "/sd")
    return Files(flash + "/sd")
