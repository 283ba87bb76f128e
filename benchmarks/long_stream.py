"""python -m benchmarks.long_stream: the sample with six columns at 1 kHz, for a quarter of an hour and for one."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np

_SAMPLE = Path(__file__).parents[1] / "data_samples/session"
_NOTES = "streams: {force: {window: true, starts: {GX010043.MP4: 100}}}"


def _write_log(path: Path, minutes: int) -> None:
    rng = np.random.default_rng(0)
    with path.open("w") as file:
        file.write("t,fx,fy,fz,tx,ty,tz\n")
        for minute in range(minutes):
            np.savetxt(file, np.c_[60 * minute + np.arange(60_000) / 1e3, rng.normal(0, 3, (60_000, 6))], "%.4f", ",")


def _cost(session: Path) -> tuple[float, float]:
    """CPU seconds, and the megabytes of its largest process."""
    run = subprocess.Popen(["umi", "process", session, "--robot", "none", "--json"], stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(run.pid, 0)
    assert not status
    return used.ru_utime + used.ru_stime, used.ru_maxrss / 1024


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        session = Path(shutil.copytree(_SAMPLE, Path(folder, "session")))
        _cost(session)  # The footage is cached from here on.
        (session / "streams").mkdir()
        (session / "session.yaml").write_text(_NOTES)
        costs = {}
        for minutes in (2, 17, 62):
            _write_log(session / "streams/force.csv", minutes)
            costs[minutes] = _cost(session)
    quarter, hour = (costs[minutes][0] - costs[2][0] for minutes in (17, 62))
    print(f"An hour more costs {hour:.1f} s, {hour / quarter:.1f} times a quarter. The peak is {costs[62][1]:.0f} MB.")


if __name__ == "__main__":
    main()
