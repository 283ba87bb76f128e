"""Runs at power-on: logs, and answers `umi encoder` on the USB port."""

import select
import sys
import time

import config
import panel
from logger import Logger
from sensors import open_sensor
from storage import open_storage


def run(flash: str = "") -> None:
    pins = config.ESP32_C3 if "C3" in sys.implementation._machine else config.ESP32
    controls = panel.Panel(pins, config.BUZZER)
    while True:
        try:
            storage = open_storage(config.STORAGE, pins, flash)
            break
        except OSError:  # No card yet.
            for tenth in range(10):
                controls.show(tenth * 100_000, panel.NOT_LOGGING)
                time.sleep_us(100_000)
    logger, port, command = Logger(open_sensor(config.SENSOR, pins), storage, controls), select.poll(), ""
    port.register(sys.stdin, select.POLLIN)
    while True:
        logger.step()
        if any(events & select.POLLIN for _, events in port.poll(0)):
            command = (command + sys.stdin.read(1))[-16:]
        if command.endswith("umi dump\n"):
            logger.save()
            storage.dump()
        elif command.endswith("umi erase\n"):
            storage.erase()
            sys.stdout.write("#erased\n")
        elif not command.endswith("umi restart\n"):
            continue
        command = ""
        logger.restart()  # A long dump outlasts the clock's wrap.


if __name__ == "__main__":
    run()
