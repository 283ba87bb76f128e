"""Whether footage is of a gripper or of bare hands, where the user has not said."""

from contextlib import suppress
from pathlib import Path

from umi_tools.config import Settings
from umi_tools.core.findings import Finding, UmiError
from umi_tools.ingest.footage import Footage
from umi_tools.ingest.probe import File, file_state
from umi_tools.ingest.recorders import list_devices
from umi_tools.ingest.recordings import Recording
from umi_tools.ingest.vrs import is_vrs
from umi_tools.runtime.workers import Workers

_VIDEOS_TO_LOOK_AT = 6
_RECOGNISED = Finding(
    "bare_hands",
    "It shows bare hands or is a headset's, with no finger tags, so it is processed as with --pipeline egocentric.",
    "If it is a gripper's footage after all, add --set tool=gripper.",
)


def _shows_hands(video: Path, settings: Settings, workers: Workers | None) -> bool:
    from umi_tools.hands.detection.model import hand_model  # Its libraries are slow to load.
    from umi_tools.hands.detection.recognition import shows_hands

    look = File(hand_model(settings.hands.model)), video.absolute(), file_state(video)
    if workers:
        return any(workers.map("Looking for hands", shows_hands, {video: look}).successes())
    with suppress(UmiError):
        return shows_hands(*look)
    return False


def choose_tool(
    footage: list[Footage], videos: list[Recording], settings: Settings, workers: Workers | None
) -> tuple[Settings, list[Finding]]:
    """The settings for what the footage shows, with a finding if that is not what they were for.

    `videos` are the footage's, read as a gripper's.
    """
    devices = {each.device for each in footage if each.device}
    # Two other tags are likely to be fingers, with numbers that the design does not list.
    has_fingers = any(
        each.probe.fingers or len({*each.probe.tags} - {settings.table_tag.number}) > 1 for each in videos
    )
    if settings.given & {"tool", "gripper"} or has_fingers or devices & {*list_devices("gripper")}:
        return settings, []
    unnamed = [each.path for each in footage if not (each.device or each.named_role) and each.path.is_file()]
    largest = sorted(unnamed, key=lambda path: -path.stat().st_size)[:_VIDEOS_TO_LOOK_AT]
    try:
        is_of_hands = (
            devices or any(map(is_vrs, unnamed)) or any(_shows_hands(path, settings, workers) for path in largest)
        )
    except UmiError as error:  # There is no hand model.
        return settings, [error.finding]
    return (settings.for_hands(), [_RECOGNISED]) if is_of_hands else (settings, [])
