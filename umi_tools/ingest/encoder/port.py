"""Talks to the encoder's firmware over its USB port."""

import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain

import serial

from umi_tools.core.findings import UmiError

_BAUD = 115200
_PATIENCE_S = 10
_SETTLING_LINES = 40  # The board reads a character of a command for each sample.


@contextmanager
def connected(port: str) -> Iterator[serial.Serial]:
    try:
        with serial.Serial(port, _BAUD, timeout=1) as connection:
            yield connection
    except serial.SerialException as error:
        remedy = "Check the cable and the port's name, and close any other program that has it open."
        raise UmiError("no_encoder", f"The port cannot be used: {error}.", remedy, port) from error


def lines(connection: serial.Serial) -> Iterator[bytes]:
    """Whole lines, until the board has been silent for too long."""
    rest = b""
    heard = time.monotonic()
    while time.monotonic() - heard < _PATIENCE_S:
        data = connection.read(connection.in_waiting or 1)
        *whole, rest = (rest + data).split(b"\n")
        heard = time.monotonic() if data else heard
        yield from (line.rstrip(b"\r") + b"\n" for line in whole)
    raise _silent(connection)


def _silent(connection: serial.Serial) -> UmiError:
    remedy = "Check that the firmware is on it and running."
    return UmiError("no_encoder", "The board does not answer.", remedy, connection.port)


def ask(connection: serial.Serial, command: str, answer: bytes) -> None:
    """Opening the port restarts many boards, so this repeats the command until it is heard."""
    deadline = time.monotonic() + _PATIENCE_S
    while time.monotonic() < deadline:
        connection.write(f"umi {command}\n".encode())
        if connection.read_until(answer).endswith(answer):
            connection.readline()
            return
    raise _silent(connection)


def stream(connection: serial.Serial) -> Iterator[bytes]:
    """The lines of one run. A board that has just been powered starts by itself, and again on reading the command."""
    ask(connection, "restart", b"#start")
    heard = lines(connection)
    first = list[bytes]()
    while len(first) < _SETTLING_LINES:
        line = next(heard)
        first = [] if line.startswith(b"#start") else [*first, line]
    return chain(first, heard)


def fetch(connection: serial.Serial) -> bytes:
    """Every log on the board, as one."""
    ask(connection, "dump", b"#begin")
    log = bytearray()
    for line in lines(connection):
        if line.startswith(b"#end,"):
            break
        log += line
    if line != b"#end,%d\n" % zlib.crc32(log):
        remedy = "Try again, with a shorter cable."
        raise UmiError("no_encoder", "The log was damaged on its way.", remedy, connection.port)
    return bytes(log)
