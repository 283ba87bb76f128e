"""From footage of bare hands to episodes."""

from pathlib import Path

from umi_tools.align.assembly import Assembler
from umi_tools.calibration.session import Session
from umi_tools.core.episode import Episode
from umi_tools.hands.overlays import write_overlays
from umi_tools.hands.recordings import find_hands
from umi_tools.hands.session import choose_sides, follow_hands, hand_episodes


def measure_hands(session: Session, folder: Path, output: Path) -> list[Episode]:
    recordings, unusable = find_hands(session, folder)
    takes = follow_hands(session, recordings)
    if session.settings.hands.overlay:
        write_overlays(session, takes, output / "overlays")
    return Assembler(session).failures(unusable) + hand_episodes(session, takes, choose_sides(session, takes))
