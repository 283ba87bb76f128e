"""Writes an MP4 as a GoPro does: H.264, AAC, a timecode track, and GPMF telemetry."""

import struct
from collections.abc import Iterable
from datetime import datetime
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from .camera import Camera

AUDIO_HZ = 48000
PAYLOAD_S = 1.001
_BOOT_S = 1.2  # Telemetry stamps count from power-on, not from the first frame.


def write_video(
    path: Path,
    frames: Iterable[np.ndarray],
    size: tuple[int, int],
    fps: Fraction,
    sound: np.ndarray,
    start: datetime,
    crf: int,
) -> None:
    since_midnight = (start - start.replace(hour=0, minute=0, second=0, microsecond=0)).total_seconds()
    seconds, frame = divmod(int(since_midnight * fps), round(fps))
    created = start.strftime("%Y-%m-%dT%H:%M:%S.000000Z")
    with av.open(str(path), "w", format="mp4") as container:
        container.metadata["creation_time"] = created
        video = container.add_stream(
            "libx264",
            rate=fps,
            options={"preset": "superfast", "crf": str(crf), "bf": "0", "g": str(round(fps)), "threads": "1"},
        )
        video.width, video.height = size
        video.metadata.update(
            handler_name="GoPro AVC  ",
            creation_time=created,
            timecode=f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}:{frame:02}",
        )
        audio = container.add_stream("aac", rate=AUDIO_HZ, layout="mono")
        audio.metadata.update(handler_name="GoPro AAC  ", creation_time=created)
        samples = av.AudioFrame.from_ndarray(sound[None].astype(np.float32), format="fltp", layout="mono")
        samples.sample_rate, samples.pts = AUDIO_HZ, 0
        container.mux([*audio.encode(samples), *audio.encode()])
        for rgb in frames:
            container.mux(
                video.encode(av.VideoFrame.from_ndarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420), format="yuv420p"))
            )
        container.mux(video.encode())


def _klv(key: str, kind: str, size: int, data: bytes) -> bytes:
    return key.encode() + struct.pack(">cBH", kind.encode(), size, len(data) // size) + data + bytes(-len(data) % 4)


def _text(key: str, text: str) -> bytes:
    return _klv(key, "c", len(text), text.encode("latin-1"))


def _nest(key: str, *items: bytes) -> bytes:
    return _klv(key, "\0", 1, b"".join(items))


def _stream(name: str, stamp_s: float, total: int, *items: bytes) -> bytes:
    return _nest(
        "STRM",
        _klv("STMP", "J", 8, struct.pack(">Q", round((_BOOT_S + stamp_s) * 1e6))),
        _klv("TSMP", "L", 4, struct.pack(">L", total)),
        _text("STNM", name),
        *items,
    )


def telemetry(
    model: str, imu_t: np.ndarray, gyro: np.ndarray, accel: np.ndarray, frame_t: np.ndarray, exposure_s: float
) -> list[bytes]:
    """One GPMF payload for every 1.001 s."""
    payloads = []
    for n in range(int(frame_t[-1] / PAYLOAD_S + 1e-6) + 1):
        streams = []
        a, b = np.searchsorted(imu_t, np.array([n, n + 1]) * PAYLOAD_S)
        for key, name, unit, scale, values in (
            ("ACCL", "Accelerometer", "m/s²", 417, accel),
            ("GYRO", "Gyroscope", "rad/s", 939, gyro),
        ):
            counts = np.clip(np.round(values[a:b] * scale), -32768, 32767).astype(">i2")
            streams.append(
                _stream(
                    name,
                    imu_t[a],
                    b,
                    _text("ORIN", "ZXY"),
                    _text("SIUN", unit),
                    _klv("SCAL", "s", 2, struct.pack(">h", scale)),
                    _klv(key, "s", 6, counts.tobytes()),
                )
            )
        a, b = np.searchsorted(frame_t, np.array([n, n + 1]) * PAYLOAD_S - 1e-6)
        streams.append(
            _stream(
                "Exposure time (shutter speed)",
                frame_t[a],
                b,
                _text("SIUN", "s"),
                _klv("SHUT", "f", 4, np.full(b - a, exposure_s, ">f4").tobytes()),
            )
        )
        payloads.append(_nest("DEVC", _klv("DVID", "L", 4, struct.pack(">L", 1)), _text("DVNM", model), *streams))
    return payloads


def _box(kind: str, *parts: bytes) -> bytes:
    body = b"".join(parts)
    return struct.pack(">I4s", len(body) + 8, kind.encode()) + body


def _words(*values: int) -> bytes:
    return struct.pack(f">{len(values)}I", *values)


def _children(data: bytes) -> list[tuple[str, bytes]]:
    out, at = [], 0
    while at < len(data):
        size, kind = struct.unpack_from(">I4s", data, at)
        out.append((kind.decode("latin-1"), data[at + 8 : at + size]))
        at += size
    return out


def _telemetry_track(track_id: int, sizes: list[int], first_offset: int, duration_ms: int) -> bytes:
    count = len(sizes)
    offsets = first_offset + np.cumsum([0, *sizes[:-1]])
    table = _box(
        "stbl",
        _box("stsd", _words(0, 1), _box("gpmd", _words(0, 1, 0))),
        _box("stts", _words(0, 2, count - 1, 1001, 1, duration_ms - 1001 * (count - 1))),
        _box("stsc", _words(0, 1, 1, 1, 1)),
        _box("stsz", _words(0, 0, count, *sizes)),
        _box("stco", _words(0, count, *offsets)),
    )
    info = _box(
        "minf",
        _box("gmhd", _box("gmin", bytes(16)), _box("gpmd", bytes(4))),
        _box("dinf", _box("dref", _words(0, 1), _box("alis", _words(1)))),
        table,
    )
    media = _box(
        "mdia",
        _box("mdhd", _words(0, 0, 0, 1000, duration_ms, 0)),
        _box("hdlr", bytes(4), b"mhlrmeta", bytes(12), b"\x0bGoPro MET  "),
        info,
    )
    identity = _words(0x10000, 0, 0, 0, 0x10000, 0, 0, 0, 0x40000000)
    return _box(
        "trak", _box("tkhd", _words(2, 0, 0, track_id, 0, duration_ms, 0, 0, 0, 0), identity, _words(0, 0)), media
    )


def add_telemetry(path: Path, camera: Camera, payloads: list[bytes], duration_s: float) -> None:
    """Append the payloads to the file's media, and list them and the camera's settings in its index."""
    top = dict(_children(path.read_bytes()))
    head = b"".join(_box(kind, top[kind]) for kind in ("ftyp", "free"))
    movie = [(kind, body) for kind, body in _children(top["moov"]) if kind != "udta"]
    track_id = sum(kind == "trak" for kind, _ in movie) + 1
    movie[0] = ("mvhd", movie[0][1][:-4] + _words(track_id + 1))
    settings = _nest(
        "DEVC",
        _klv("DVID", "L", 4, _words(1)),
        _text("DVNM", "Global Settings"),
        _text("FMWR", "HD9.01.01.72.70"),
        _text("CASN", camera.serial),
        _text("MINF", camera.model),
        _text("OREN", "U"),
        _text("VFOV", "W"),
        _klv("SROT", "f", 4, struct.pack(">f", camera.readout_s * 1e3)),
        _text("EISE", "N"),
        _text("EISA", "N/A"),
    )
    track = _telemetry_track(
        track_id, [len(p) for p in payloads], len(head) + 8 + len(top["mdat"]), round(duration_s * 1e3)
    )
    user_data = _box("udta", _box("FIRM", b"HD9.01.01.72.70"), _box("GPMF", settings))
    path.write_bytes(
        head + _box("mdat", top["mdat"], *payloads) + _box("moov", *(_box(*c) for c in movie), track, user_data)
    )
