"""Whether footage is of a gripper or of bare hands, where the user has not said."""

from pathlib import Path

from umi_tools.calibration.session import Session
from umi_tools.core.findings import Finding, UmiError
from umi_tools.ingest.devices import DEVICES, PHONES, find_recordings
from umi_tools.ingest.encoder_log import find_logs
from umi_tools.ingest.probing import File, file_state
from umi_tools.ingest.recordings import identify_recordings
from umi_tools.ingest.session import find_footage
from umi_tools.runtime.cache import Job

_VIDEOS_TO_LOOK_AT = 6
_RECOGNISED = Finding(
    "bare_hands",
    "It shows bare hands and no finger tags, so it is processed as with --pipeline egocentric.",
    "If it is a gripper's footage after all, add --set tool=gripper.",
)


def _shows_hands(session: Session, videos: list[Path]) -> bool:
    from umi_tools.hands.model import hand_model  # Its libraries are slow to load.
    from umi_tools.hands.recognition import shows_hands

    try:
        model = File(hand_model(session.settings.hands.model))
    except UmiError as error:
        session.findings.append(error.finding)
        return False
    for path in videos[:_VIDEOS_TO_LOOK_AT]:
        job = Job(shows_hands, model, path.absolute(), file_state(path))
        session.workers.run("Looking for hands", [job])
        if session.workers.outcome(job) is True:
            return True
    return False


def _has_no_gripper(session: Session, folder: Path) -> bool:
    devices = list(find_recordings(folder))
    if find_logs(folder) or any(device in PHONES for device, _ in devices):
        return False
    claimed = {file for device, path in devices for file in DEVICES[device].files(path)}
    footage = [file for file in find_footage(folder, needed=False) if file.path not in claimed]
    recordings, _, _ = identify_recordings(footage, session.settings, session.workers)
    table = session.settings.table_tag.number
    # Two other tags are likely to be fingers, with numbers that the design does not list.
    if any(each.probe.fingers or len({*each.probe.tags} - {table}) > 1 for each in recordings):
        return False
    by_size = sorted(
        (file.path for file in footage if not file.named_role and file.path.is_file()),
        key=lambda path: -path.stat().st_size,
    )
    return bool(devices or (by_size and _shows_hands(session, by_size)))


def is_of_bare_hands(session: Session, folder: Path) -> bool:
    """It notes so in the session's findings."""
    if session.settings.given & {"tool", "gripper"} or not _has_no_gripper(session, folder):
        return False
    session.findings.append(_RECOGNISED)
    return True
