import pytest

from . import sample


@pytest.fixture(scope="session")
def processed(tmp_path_factory):
    """The sample, in both formats. Tests that change an output work on a copy."""
    options = "--format", "zarr", "--format", "lerobot", "--task", "move the block"
    return sample.process(sample.SESSION, tmp_path_factory.mktemp("sample"), *options)
