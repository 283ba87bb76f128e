"""A simulated session as each kind of rig would have recorded it.

A rig is a function that fills a new session folder from a rendered one and its truth.
"""

import json
import shutil
from collections.abc import Callable
from pathlib import Path

import av

from .simulator.camera import Camera

Rig = Callable[[Path, Path, dict], None]


def gopro(rendered: Path, session: Path, truth: dict) -> None:
    """The footage as it was rendered."""
    shutil.copytree(rendered, session)


def video_only(rendered: Path, session: Path, truth: dict) -> None:
    """Plain video and `lens.json`. With no IMU and no mapping clip, only the grasps can give the scale."""
    for video in rendered.rglob("GX*.MP4"):
        _copy_video_stream(video, session / video.relative_to(rendered))
    camera = Camera(**truth["clips"][0]["camera"])
    (session / "lens.json").write_text(json.dumps(camera.as_openicc()))


def _copy_video_stream(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(source)) as before, av.open(str(target), "w") as after:
        stream = after.add_stream_from_template(before.streams.video[0])
        for packet in before.demux(video=0):
            if packet.dts is not None:  # The last packet is empty, and only flushes a decoder.
                packet.stream = stream
                after.mux(packet)
