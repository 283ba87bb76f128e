"""Numbers and tables as people save them."""

import numpy as np
import pytest

from umi_tools.core.findings import UmiError
from umi_tools.core.text.numbers import parse_numbers
from umi_tools.ingest.sensors.tables import read_table


@pytest.mark.parametrize(
    ("cells", "meant"),
    [
        (["998.5", "1,015", "1,015.25"], [998.5, 1015, 1015.25]),
        (["998,5", "1.015", "1.015,25", "\u22120,5"], [998.5, 1015, 1015.25, -0.5]),
        (["0,125", "1,015"], [0.125, 1.015]),
        (["1,015", "2,000,000"], [1015, 2e6]),
        (["1.015", "2.000.000"], [1015, 2e6]),
        (["1 015,5", "TRUE", ""], [1015.5, 1, np.nan]),
    ],
)
def test_a_column_shows_what_its_marks_mean(cells, meant):
    assert parse_numbers(cells) == pytest.approx(meant, nan_ok=True)


def test_a_comma_that_could_mean_two_things_is_refused(tmp_path):
    (tmp_path / "force.csv").write_text('t,force\n0,998\n1,"1,015"\n')
    with pytest.raises(UmiError, match="thousands or decimals"):
        read_table(tmp_path / "force.csv")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("shift", range(3))
def test_a_late_accent_is_read(tmp_path, encoding, shift):
    rows = "".join(f"{row:05},1,a\n" for row in range(6552))
    late = "".join(f"{row},2,café crème été\n" for row in range(6552, 6560))
    (tmp_path / "force.csv").write_bytes(f"t,force,{'x' * (1 + shift)}\n{rows}{late}".encode(encoding))
    assert read_table(tmp_path / "force.csv").values.sum() == 6552 + 16
