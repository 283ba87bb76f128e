"""Tables for a terminal of any width, in which no word or number is ever broken."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, RenderableType
from rich.padding import Padding
from rich.text import Text

_GAP = 2


@dataclass(frozen=True)
class Rows:
    """Each row has a name, some short figures, and last a remark. A name or a remark with no room gets its own line."""

    columns: Sequence[str]
    rows: Sequence[Sequence[str | Text]]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[RenderableType]:
        table = [[Text(title, "bold") for title in self.columns]]
        table += [[Text(cell) if isinstance(cell, str) else cell for cell in row] for row in self.rows]
        name_width, *widths, remark_width = (
            max(cell.cell_len for cell in column) for column in zip(*table, strict=True)
        )
        figures_width = sum(widths) + _GAP * len(widths)
        name_width = min(name_width, max(options.max_width - figures_width, 0))
        remarks_fit = name_width + figures_width + _GAP + remark_width <= options.max_width
        for number, (name, *figures, remark) in enumerate(table):
            if name.cell_len > name_width:
                yield name
                name = Text()
            line = Text.assemble(name, " " * (name_width - name.cell_len))
            for cell, width in zip(figures, widths, strict=True):
                line += Text.assemble(" " * (_GAP + width - cell.cell_len), cell)
            yield Text.assemble(line, " " * _GAP, remark) if remarks_fit else line
            if remark and number and not remarks_fit:
                yield Padding(remark, (0, 0, 0, _GAP), expand=False)
