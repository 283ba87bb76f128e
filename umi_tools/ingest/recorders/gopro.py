"""What a GoPro's headers and telemetry say, without decoding its video. It reads any plain MP4 too."""

import contextlib
from dataclasses import replace
from pathlib import Path

import av

from umi_tools.core.clip import Clip, LensHint
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.imu import Imu
from umi_tools.ingest.telemetry import gpmf, mp4
from umi_tools.ingest.telemetry.gopro_imu import Payload, read_imu, split_dump
from umi_tools.ingest.telemetry.timecode import start_time
from umi_tools.ingest.video import COPY_AGAIN, data_packets, frame_size, hidden_frames, open_video, quarter_turns

_WARPED_LENS_MODES = {"S": "SuperView", "H": "HyperView"}
# Wide sees about 120° across and Linear about 87°, less what a stabiliser crops.
_LENS_MODES = {"W": LensHint(0.5, 0.2, is_fisheye=True), "L": LensHint(0.55, 0.12)}
_APPLE_FOCAL = "com.apple.quicktime.camera.focal_length.35mm_equivalent"
_VIDEO_CROP = 1.05  # A guess at how much of a stabiliser's crop that figure leaves out.
_OFF = "", "N", "N/A", "OFF"
_LARGEST_DUMP = 1 << 28


def _settings(path: Path) -> dict[str, gpmf.Entry]:
    settings: dict[str, gpmf.Entry] = {}
    with contextlib.suppress(gpmf.GpmfError):  # The settings come first; what follows them may be anything.
        for device in gpmf.devices(mp4.user_data(path, b"GPMF")):
            settings = {entry.key: entry for entry in device} | settings
    return settings


def _highlights(path: Path) -> tuple[float, ...]:
    """Older cameras list them in HMMT after a count; newer ones in GPMF, among highlights that they chose."""
    listed = mp4.user_data(path, b"HMMT")
    marks = [listed[at : at + 4] for at in range(4, len(listed), 4)][: int.from_bytes(listed[:4])]
    with contextlib.suppress(gpmf.GpmfError):
        for entry in (stream["HLMT"] for stream in gpmf.streams(mp4.user_data(path, b"GPMF")) if "HLMT" in stream):
            size = entry.sample_size
            samples = (entry.data[at : at + size] for at in range(0, len(entry.data), size or 1))
            marks += [sample[:4] for sample in samples if b"MANL" in sample]
    return tuple(sorted({int.from_bytes(mark) / 1e3 for mark in marks}))


def _stabilisation(text: dict[str, str]) -> Finding | None:
    remedy = "Turn HyperSmooth and Horizon Lock off, and film it again."
    if text.get("EISE") == "Y" or text.get("EISA", "").upper() not in _OFF:
        message = f"It was filmed with stabilisation on ({text.get('EISA') or 'EIS'}), which warps every frame anew."
        return Finding("stabilised", message, remedy)
    if text.get("HCTL", "").upper() not in _OFF:
        message = f"It was filmed with Horizon Lock on ({text['HCTL']}), which turns every frame anew."
        return Finding("stabilised", message, remedy)
    return None


def _check_lens_mode(text: dict[str, str]) -> None:
    if mode := _WARPED_LENS_MODES.get(text.get("VFOV", "")):
        message = f"It was filmed in {mode}, which stretches the image in a way that fits no lens model."
        raise UmiError("lens_mode", message, "Set the lens to Wide, and film it again.")


def _lens_hint(text: dict[str, str], metadata: dict[str, str]) -> LensHint | None:
    """From a GoPro's lens mode, or from an iPhone's focal length."""
    stated = next((value for key, value in metadata.items() if key.startswith(_APPLE_FOCAL)), "")
    with contextlib.suppress(ValueError):
        if 8 < (millimetres := float(stated)) < 200:
            return LensHint(_VIDEO_CROP * millimetres / 36, 0.12)
    return _LENS_MODES.get(text.get("VFOV", ""))


def _telemetry_track(container: av.container.InputContainer) -> int | None:
    names = ((stream.index, stream.metadata.get("handler_name", "")) for stream in container.streams.data)
    return next((index for index, name in names if "GoPro MET" in name or "gpmd" in name), None)


def read_clip(path: Path) -> Clip:
    """Raises UmiError for a file that cannot be used at all."""
    with open_video(path) as container:
        video = container.streams.video[0]
        rate = video.guessed_rate or video.average_rate
        frames = video.frames or round((container.duration or 0) / av.time_base * (rate or 0))
        if not rate or frames < 2:
            raise UmiError("unreadable", "It holds less than two frames.", "Film it again.")
        size = frame_size(video)
        track = _telemetry_track(container)
        metadata = container.metadata | video.metadata
        start_s = start_time(metadata, float(rate))
    frames -= hidden_frames(path)
    payloads = [] if track is None else [Payload(*packet) for packet in data_packets(path, track)]
    if quarter_turns(path) % 2:
        size = size[::-1]
    settings = _settings(path)
    text = {key: entry.text() for key, entry in settings.items()}
    _check_lens_mode(text)
    findings = []
    if mp4.is_cut_short(path):
        findings.append(Finding("truncated", "The file is cut short, so its end is missing.", COPY_AGAIN))
    imu = None
    readout_s = None
    try:
        imu = read_imu(payloads)
    except UmiError as error:
        findings.append(error.finding)
    with contextlib.suppress(KeyError, gpmf.GpmfError):
        readout_s = settings["SROT"].number() / 1e3
    camera = text.get("MINF", ""), text.get("CASN", ""), readout_s
    maybe_stabilised = bool(imu) and not text.keys() & {"EISE", "EISA"}
    clip = Clip(size, float(rate), frames, imu, *camera, tuple(findings), start_s, _highlights(path), maybe_stabilised)
    stabilised = _stabilisation(text)
    return replace(clip, imu=None if stabilised else imu, lens_hint=_lens_hint(text, metadata), stabilised=stabilised)


def read_header(path: Path) -> Clip:
    """When a clip was filmed, for how long and by which camera, whether or not it can be used."""
    with open_video(path) as container:
        video = container.streams.video[0]
        rate = float(video.guessed_rate or video.average_rate or 1)
        start_s = start_time(container.metadata | video.metadata, rate)
        size, frames = frame_size(video), video.frames
    serial = _settings(path).get("CASN")
    return Clip(size, rate, frames, None, serial=serial.text() if serial else "", start_s=start_s)


def read_dump(path: Path) -> tuple[str, Imu]:
    """The camera's model and the IMU samples of a telemetry track that was saved by itself."""
    remedy = "Give the MP4 that it came from."
    if path.stat().st_size > _LARGEST_DUMP:
        raise UmiError("unreadable", f"Telemetry files are limited to {_LARGEST_DUMP >> 20} MB.", remedy)
    try:
        payloads = split_dump(path.read_bytes())
        imu = read_imu(payloads)
        return next((s["DVNM"].text() for s in gpmf.streams(payloads[0].data) if "DVNM" in s), ""), imu
    except gpmf.GpmfError as error:
        raise UmiError("unreadable", f"It is not whole GPMF: {error}.", remedy) from error
