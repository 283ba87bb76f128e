"""`umi quality`: the quality control of a run, afresh and for any dataset."""

from dataclasses import replace
from pathlib import Path

from umi_tools.config import Settings
from umi_tools.core.episode import Status
from umi_tools.datasets.outputs.summary import Summary, summarise
from umi_tools.datasets.ownership import check_output_file
from umi_tools.ingest.metadata import Metadata
from umi_tools.qa.examination import refresh_examined
from umi_tools.qa.insights import add_insights
from umi_tools.report.pages import report_page
from umi_tools.runtime.atomic import write_text
from umi_tools.runtime.cache import Cache
from umi_tools.runtime.worker import use_one_thread
from umi_tools.runtime.workers import Progress, Workers, cores

from .finish import Recipe, finish
from .output_folder import open_source


def assess(
    path: Path, settings: Settings, metadata: Metadata, images: bool, page: Path | None, progress: Progress
) -> Summary:
    if page:
        check_output_file(page, mark='"portraits":')
    use_one_thread()
    with Workers(Cache(borrowed=[path]), cores(), progress) as workers:
        dataset = open_source(path, settings, workers, images)
        finished = finish([dataset], Recipe(settings, metadata, judge_again=True), workers)
    episodes = [
        replace(each, load_streams=None, status=Status.FAILED, score=0.0)
        if each.demonstration in finished.unreadable
        else each
        for each in finished.episodes
    ]
    examined = refresh_examined(finished.examined, episodes)
    entries = summarise(episodes, finished.chosen)
    summary = Summary(
        command="quality", robot=episodes[0].layout.robot, findings=tuple(finished.findings), episodes=entries
    )
    summary = add_insights(summary, examined, settings.quality.zone)
    if page:
        write_text(page, report_page(path.resolve().name, summary, examined, failed=(), masks={}))
    return summary
