"""`umi quality`: the quality control of a run, afresh and for any dataset."""

from pathlib import Path

from umi_tools.config import Settings
from umi_tools.datasets.labels import with_notes
from umi_tools.datasets.opening import open_dataset
from umi_tools.datasets.ownership import check_output_file
from umi_tools.datasets.summary import Summary, summarise
from umi_tools.ingest.metadata import Metadata
from umi_tools.qa.examination import examine, up_to_date
from umi_tools.qa.insights import with_insights
from umi_tools.qa.judging import judge
from umi_tools.qa.scoring import scored
from umi_tools.report.pages import report_page
from umi_tools.runtime.atomic import write_text
from umi_tools.runtime.worker import use_one_thread
from umi_tools.runtime.workers import Progress


def assess(
    path: Path, settings: Settings, metadata: Metadata, images: bool, page: Path | None, progress: Progress
) -> Summary:
    if page:
        check_output_file(page, mark='"portraits":')
    use_one_thread()
    dataset = open_dataset(path, settings, images)

    episodes, unmatched = with_notes(dataset.episodes, metadata)
    examined, unreadable = examine(episodes, progress)
    episodes = judge(episodes, examined, settings.quality)
    episodes = [
        each.failing(unreadable[each.demonstration]) if each.demonstration in unreadable else each for each in episodes
    ]
    episodes = scored(episodes, settings.quality)

    examined = up_to_date(examined, episodes)
    summary = Summary(
        command="quality",
        robot=episodes[0].layout.robot,
        findings=(*dataset.findings, *unmatched),
        episodes=summarise(episodes, dataset.episodes),
    )
    summary = with_insights(summary, examined, settings.quality.zone)
    if page:
        write_text(page, report_page(path.resolve().name, summary, examined, failed=(), masks={}))
    return summary
