import json
import subprocess
import sys

from .sample import ROOT


def test_each_parser_reads_a_damaged_file_or_refuses_it():
    printed = subprocess.check_output([sys.executable, "-m", "tests.fuzzing", "100"], cwd=ROOT.parent)
    assert all(0 < read < 100 for read in json.loads(printed).values()), printed
