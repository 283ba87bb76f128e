"""`umi view`: one episode, in Rerun's viewer or in its file."""

from importlib.util import find_spec
from pathlib import Path

from umi_tools.config import Settings
from umi_tools.core.findings import UmiError
from umi_tools.datasets.curation.selection import named_episodes
from umi_tools.datasets.loader import open_dataset
from umi_tools.retarget.models.loader import stored_robot
from umi_tools.runtime.atomic import replacing


def view(source: Path, name: str, output: Path | None, settings: Settings) -> str:
    """Gives the episode's id."""
    if not find_spec("rerun"):
        raise UmiError("bad_setting", "Rerun is not installed.", "Install umi with its extra `view`.")
    if output and (output.suffix.lower() != ".rrd" or output.exists()):
        raise UmiError("bad_setting", "It is not a new .rrd file.", "Name one that is not there yet.", output)
    import rerun

    from umi_tools.report.scene import Scene

    episode = named_episodes(open_dataset(source, settings).episodes, name)[0]
    robot = None if episode.layout.robot == "none" else stored_robot(episode.layout, settings.arm)
    recording = rerun.RecordingStream("umi")
    if output:
        with replacing(output) as new:
            recording.save(new)
            Scene(recording, episode).log(robot, settings.arm.obstacles)
            recording.disconnect()
    else:
        recording.spawn()
        Scene(recording, episode).log(robot, settings.arm.obstacles)
        recording.flush()
    return episode.id
