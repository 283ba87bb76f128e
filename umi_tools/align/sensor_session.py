"""A session's streams, read through the cache."""

from pathlib import Path

from umi_tools.calibration.session import Session
from umi_tools.core.findings import Finding, UmiError
from umi_tools.ingest.probing import file_state
from umi_tools.ingest.sensors.folder import Sensors, read_sensors
from umi_tools.ingest.sensors.tables import Table, read_table
from umi_tools.runtime.cache import Job


def load_sensors(session: Session, folder: Path) -> Sensors:
    def table_at(path: Path) -> Table:
        job = Job(read_table, path.absolute(), file_state(path))
        session.workers.run(f"Reading {path.name}", [job])
        if isinstance(outcome := session.workers.outcome(job), Finding):
            raise UmiError.of(outcome)
        return outcome

    sensors = read_sensors(folder, table_at)
    session.findings += sensors.findings
    session.used += sensors.paths
    return sensors
