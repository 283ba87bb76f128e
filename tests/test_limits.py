"""Input that is beyond a limit, or ambiguous, is refused quickly; and odd video comes out right."""

import resource
import struct
import subprocess
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

import umi_tools
from umi_tools.core.findings import UmiError
from umi_tools.ingest import video
from umi_tools.ingest.metadata import read_metadata
from umi_tools.ingest.recorders import read_clip

from . import sample
from .sample import COMMAND, DEMO, SESSION, umi

POSES = "timestamp,x,y,z,rx,ry,rz,gripper_width"


def _cap():
    resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))


def _chain(count):
    joint = '<link name="l{1}"/><joint name="j{1}" type="continuous"><parent link="l{0}"/><child link="l{1}"/></joint>'
    return f'<robot name="long"><link name="l0"/>{"".join(joint.format(n, n + 1) for n in range(count))}</robot>'


@pytest.mark.parametrize(
    ("option", "name", "text"),
    [
        ("--pipeline", "deep.yaml", "a: " + "[" * 3000 + "]" * 3000),
        (
            "--metadata",
            "many.yaml",
            "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)),
        ),
        ("--calibration", "deep.json", '{"a":' * 3000 + "1" + "}" * 3000),
        ("--robot", "long.urdf", _chain(2000)),
        ("--pipeline", "huge.yaml", None),
    ],
    ids=lambda value: str(value)[:13],
)
def test_a_file_beyond_a_limit_is_refused_under_a_cap_on_memory_and_time(tmp_path, option, name, text):
    with (tmp_path / name).open("w") as file:
        file.write(text) if text else file.truncate(5 << 30)
    command = [*COMMAND, "process", SESSION, "-o", tmp_path / "out", option, tmp_path / name]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=_cap, check=False)
    assert done.returncode in (1, 2) and "limit" in done.stderr and "Traceback" not in done.stderr


def _write_video(path, images, **codec):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 30, {"preset": "ultrafast", "crf": "12"})
        stream.height, stream.width = images[0].shape[:2]
        for name, value in codec.items():
            setattr(stream.codec_context, name, value)
        for image in images:
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), format="rgb24")
            frame.color_trc = codec.get("color_trc", 2)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def test_a_huge_frame_is_refused(tmp_path):
    with pytest.raises(UmiError, match="limit is 8192"):
        read_clip(_write_video(tmp_path / "wide.mp4", np.zeros((2, 16, 9000, 3), np.uint8)))


def test_pixels_that_are_not_square_give_the_true_width(tmp_path):
    squeezed = [cv2.resize(image, (720, 720), interpolation=cv2.INTER_AREA) for image in sample.frames(DEMO)[:30]]
    clip = _write_video(tmp_path / "squeezed.mp4", squeezed, sample_aspect_ratio=Fraction(4, 3))
    found, true = (
        np.loadtxt(umi("width", each).stdout.splitlines(), delimiter=",", skiprows=1)[:30, 1] for each in (clip, DEMO)
    )
    assert found == pytest.approx(true, abs=0.001)


@pytest.mark.parametrize(("transfer", "grey", "white"), [(18, 0.38, 0.75), (16, 0.38, 0.58)])
def test_hdr_video_has_the_tones_of_an_ordinary_one(tmp_path, transfer, grey, white):
    """BT.2408 gives these levels for a grey card and for paper. An ordinary camera has them at about 43% and 100%."""
    image = np.repeat(np.array([0, grey, white]) * 255, 32)[None, :, None] * np.ones((32, 1, 3))
    frame = next(
        video.frames(_write_video(tmp_path / "hdr.mp4", [image.round().astype(np.uint8)] * 2, color_trc=transfer))
    )
    assert frame.rgb((96, 32))[16, 16::32, 1] / 255 == pytest.approx([0, 0.43, 0.98], abs=0.03)


def _table(folder, rows, step=1 / 30):
    values = np.c_[np.arange(rows) * step, np.linspace(0, 0.1, rows), np.zeros((rows, 5)), np.full(rows, 0.05)]
    np.savetxt(folder / "state.csv", values, "%.5f", ",", header=POSES, comments="")
    return folder


def test_a_datasets_video_is_upright_and_one_with_too_many_frames_is_refused(tmp_path):
    images = np.zeros((20, 32, 64, 3), np.uint8)
    images[:, :, :16] = 255  # Its left side, which a quarter turn clockwise brings to the top.
    path = _write_video(tmp_path / "camera0.mp4", images)
    head, mark, rest = path.read_bytes().partition(b"tkhd")
    turned = struct.pack(">9i", 0, 1 << 16, 0, -1 << 16, 0, 0, 0, 0, 1 << 30)
    path.write_bytes(head + mark + rest[:40] + turned + rest[76:])
    (episode,) = umi_tools.load_episodes(_table(tmp_path, 20))
    assert episode.images()[0].shape == (64, 32, 3) and episode.images()[0][:12].min() > 200
    assert (
        "10 rows, and more images" in umi("export", _table(tmp_path, 10), "-o", tmp_path / "set.zip", status=1).stderr
    )


def test_milliseconds_are_not_taken_for_seconds(tmp_path):
    assert (
        "unlikely to be seconds" in umi("export", _table(tmp_path, 20, 33.3), "-o", tmp_path / "a.zip", status=1).stderr
    )


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("metadata.csv", 'file,task\na.mp4,lift\nb.mp4,"pour it\nc.mp4,wipe\nd.mp4,"stir"\n', "line 3"),
        ("metadata.csv", 'file,task\na.mp4,"pour it\nc.mp4,wipe\n', "line 2"),
        ("session.yaml", "episodes:\n  a: {task: x}\nepisodes:\n  b: {task: y}\n", "`episodes` is given twice"),
    ],
)
def test_notes_that_would_be_lost_are_refused(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(UmiError, match=cause):
        read_metadata(tmp_path, None, {})


@pytest.mark.parametrize(
    ("encoding", "task", "is_read"),
    [
        ("cp1252", "poser la tasse à côté", True),
        ("mac_roman", "poser la tasse à côté", True),
        ("cp1250", "položit šálek na podšálek", True),
        ("cp1251", "поставить чашку на блюдце", True),
        ("cp932", "カップを皿に置く", True),
        ("gbk", "把杯子放在碟子上", True),
        ("cp1251", "give the cup to Олег", False),
        ("cp1254", "bardağı tabağa koy", False),  # noqa: RUF001
    ],
)
def test_a_sheet_in_any_code_page_is_read_rightly_or_refused(tmp_path, encoding, task, is_read):
    (tmp_path / "metadata.csv").write_bytes(f"file;task\r\na.mp4;{task}\r\nb.mp4;{task}\r\n".encode(encoding))
    try:
        assert read_metadata(tmp_path, None, {}).clips[0][1]["task"] == (task,)
    except UmiError as error:
        assert not is_read and "CSV UTF-8" in str(error)
