"""A folder of UMI Zarr files and one manifest. Each shard is named by its first episode, and is never changed."""

from pathlib import Path

from umi_tools.datasets.manifest import Manifest
from umi_tools.datasets.writer import Record, Writer
from umi_tools.runtime.atomic import link

from .zarr import ZarrWriter, is_own_array

MANIFEST = "umi.json"
SHARDS = "episodes-*.zarr.zip"
_MOST_ROWS = 3000  # About 100 MB, with one camera. To read one episode is to list its whole shard.


class ShardsWriter(Writer):
    file_name = "zarr_shards"
    own_files = MANIFEST, SHARDS
    ignores_splits = True
    can_grow = True
    observations = ""
    loading = """import glob, imagecodecs.numcodecs, zarr

imagecodecs.numcodecs.register_codecs()
for shard in sorted(glob.glob("episodes-*.zarr.zip", root_dir={path!r})):
    root = zarr.open_group(zarr.storage.ZipStore({path!r} + "/" + shard, mode="r"), mode="r")
    print(root["data/robot0_eef_pos"][: root["meta/episode_ends"][0]])"""

    def is_taken(self, name: str) -> bool:
        return is_own_array(name, self.layout) or name.startswith(".")

    def start(self) -> None:
        self.path.mkdir()
        self._shard: ZarrWriter | None = None
        self._episodes = self._rows = 0

    def resume(self, dataset: Path, manifest: Manifest) -> None:
        for shard in dataset.glob(SHARDS):
            link(shard, self.path / shard.name)
        self._episodes = len(manifest.episodes)

    def _end_shard(self) -> None:
        if self._shard:
            self._shard.finish_with()
            self._shard.close()
        self._shard, self._rows = None, 0

    def add(self, record: Record) -> None:
        if self._rows >= _MOST_ROWS:
            self._end_shard()
        name = SHARDS.replace("*", f"{self._episodes:08}")
        self._shard = self._shard or ZarrWriter(self.path / name, self.layout, self.settings)
        self._shard.add(record)
        self._episodes += 1
        self._rows += len(record.times)

    def finish(self, manifest: Manifest) -> None:
        self._end_shard()
        manifest.write(self.path / MANIFEST)

    def close(self) -> None:
        if self._shard:
            self._shard.close()


writer = ShardsWriter
