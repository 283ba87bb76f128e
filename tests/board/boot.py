"""micropython boot.py SCENE: runs the firmware until its power is cut. Tests choose the scene."""

import json
import sys

import machine

sys.modules["time"] = machine.Time
sys.path.insert(0, machine.SCENE["firmware"])


class Card:
    """Stands in for the `sdcard` and `vfs` modules; the card's folder is already there."""

    @staticmethod
    def SDCard(bus, select):
        if machine.during("no_card"):
            raise OSError("no SD card")

    @staticmethod
    def mount(card, where):
        pass


def slow_open(path, mode):
    machine.Time.sleep_us(20_000)
    if machine.during("full"):
        raise OSError(28)
    return open(path, mode)


def run():
    sys.modules["sdcard"] = sys.modules["vfs"] = Card
    import config
    import main
    import storage

    config.SENSOR, config.STORAGE, config.BUZZER = machine.SCENE["sensor"], machine.SCENE["storage"], True
    storage.open = slow_open
    try:
        main.run(machine.SCENE["flash"])
    except machine.PowerCut:
        print(json.dumps(machine.log), file=sys.stderr)


run()
