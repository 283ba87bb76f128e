"""A session's streams, read through the cache."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from umi_tools.core.findings import Finding, UmiError
from umi_tools.ingest.probe import file_state
from umi_tools.ingest.sensors.folder import Sensors, read_sensors
from umi_tools.ingest.sensors.tables import Table, read_table
from umi_tools.runtime.workers import Workers


def _on_disk(values: np.ndarray) -> np.ndarray:
    """So that only the stretches that takes cover are ever in memory again."""
    with tempfile.TemporaryFile() as file:
        values.tofile(file)
        file.flush()
        return np.asarray(np.memmap(file, values.dtype, "r+", shape=values.shape))


def load_sensors(folder: Path, workers: Workers) -> Sensors:
    def table_at(path: Path) -> Table:
        outcome = workers.map(f"Reading {path.name}", read_table, {path: (path.absolute(), file_state(path))})[path]
        if isinstance(outcome, Finding):
            raise UmiError.of(outcome)
        return replace(outcome, times=_on_disk(outcome.times), values=_on_disk(outcome.values))

    return read_sensors(folder, table_at)
