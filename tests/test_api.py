"""The public Python names, as docs/python.md shows them."""

import re
import shutil

import pytest

import umi_tools

from .sample import ROOT, SESSION


def test_the_manuals_example_runs(processed, tmp_path, monkeypatch, capsys):
    shutil.copytree(processed.folder, tmp_path / "out")
    (tmp_path / "my_session").symlink_to(SESSION)
    monkeypatch.chdir(tmp_path)
    exec(re.search("```python(.*?)```", (ROOT.parent / "docs/python.md").read_text(), re.DOTALL)[1], {})
    assert capsys.readouterr().out.count("(224, 224, 3)") == 2
    episodes = list(umi_tools.load_episodes("for_openvla"))
    assert [episode.tasks for episode in episodes] == [("move the block",)] * 2
    assert episodes[0].joints.shape[1:] == (1, 7) and episodes[0].times[1] == pytest.approx(6 / 59.94, rel=1e-5)


def test_a_failure_is_an_error_with_a_remedy(tmp_path):
    with pytest.raises(umi_tools.UmiError) as raised:
        umi_tools.process(tmp_path)
    assert raised.value.finding.code == "no_footage" and raised.value.finding.remedy
