"""From footage of bare hands to episodes."""

from pathlib import Path

from umi_tools.align.assembly import Assembler
from umi_tools.calibration.session import Session
from umi_tools.core.episode import Episode
from umi_tools.hands.overlays import write_overlays
from umi_tools.hands.recordings import find_hands
from umi_tools.hands.session import (
    choose_sides,
    fit_hands,
    follow_heads,
    hand_episodes,
    make_maps,
    measure_hand_size,
    range_hands,
)


def measure_hands(session: Session, folder: Path, output: Path) -> list[Episode]:
    recordings, unusable = find_hands(session, folder)
    maps = make_maps(session, recordings)
    heads = follow_heads(session, recordings, maps)
    fixes = range_hands(session, recordings, heads)
    size = measure_hand_size(session, recordings, fixes.values())
    takes = fit_hands(session, recordings, heads, fixes, size)
    sides = choose_sides(session, takes)
    if session.settings.hands.overlay:
        write_overlays(session, takes, output / "overlays")
    return Assembler(session).failures(unusable) + hand_episodes(session, takes, sides, size)
