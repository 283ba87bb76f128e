"""Finish: from episodes to what a dataset holds. Every command takes these steps, in this order."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from umi_tools.config import Settings
from umi_tools.core.convention import parse
from umi_tools.core.episode import Episode, Standing
from umi_tools.core.findings import Finding
from umi_tools.datasets.curation.copies import Link, mark_copies, prints_of
from umi_tools.datasets.curation.edits import apply_edits
from umi_tools.datasets.curation.fingerprints import with_fingerprint
from umi_tools.datasets.curation.labels import apply_notes, drop_undone, note_decisions, reconcile_reviews, rejected_ids
from umi_tools.datasets.curation.likeness import find_repeats
from umi_tools.datasets.curation.safety import cut_infeasible, explain_left_out, why_unsafe
from umi_tools.datasets.curation.selection import Filter, merge_copies, select
from umi_tools.datasets.curation.splits import Splitting, assign_splits, families
from umi_tools.datasets.curation.thinning import balance, thin_repeats, trim_idle
from umi_tools.datasets.curation.words import apply_words, steps_as_episodes
from umi_tools.datasets.loader import Dataset
from umi_tools.datasets.plan import Plan, plan
from umi_tools.ingest.metadata import Metadata
from umi_tools.qa.examination import Examined, examine
from umi_tools.qa.scores import score
from umi_tools.qa.verdicts import judge
from umi_tools.retarget.models.robot import Robot
from umi_tools.runtime.workers import Progress, Workers


@dataclass(frozen=True)
class Recipe:
    """How a dataset was asked for."""

    settings: Settings
    notes: Metadata = field(default_factory=Metadata)
    robot: Robot | None = None  # With none, episodes keep the joints that they have.
    robot_label: str = "none"
    robot_is_named: bool = True  # One that nobody named has no say in any score or status.
    keep_recorded_joints: bool = False  # Where this very robot recorded them.
    judge_again: bool = False
    rules: Filter = field(default_factory=Filter)
    fps: float | None = None
    image_size: tuple[int, int] | None = None


@dataclass(frozen=True)
class Finished:
    recipe: Recipe
    episodes: list[Episode]  # All, with their verdicts.
    chosen: list[Episode]  # Those for the dataset, in its order.
    left_out: Counter[str]  # How many episodes each rule kept out.
    examined: list[Examined]
    unreadable: dict[str, Finding]  # By demonstration.
    findings: list[Finding]
    splitting: Splitting
    rejected: tuple[str, ...]
    most_fps: float | None

    def plan(self, format: str) -> Plan:
        recipe = self.recipe
        planned = plan(self.chosen, format, recipe.settings, recipe.fps, recipe.image_size, self.most_fps)
        return replace(planned, splitting=self.splitting, rejected=self.rejected)


def finish(sources: Sequence[Dataset], recipe: Recipe, workers: Workers, base: Dataset | None = None) -> Finished:
    """`base` is a dataset that is being added to. Reviews reach it, but notes, robots and filters do not."""
    settings = recipe.settings
    datasets = drop_undone([base, *sources] if base else list(sources))
    reviews, conflicts = reconcile_reviews(datasets)

    episodes, copies = merge_copies([each.episodes for each in datasets[bool(base) :]])
    episodes, shared = _mark_copies(episodes, datasets, base)
    episodes, unmatched = apply_notes(episodes, recipe.notes)
    episodes = apply_edits(note_decisions(episodes, reviews))
    episodes, examined, unreadable = _check(episodes, recipe, workers.progress)
    episodes = apply_words(episodes, {id: own for each in sources for id, own in each.annotations.items()})
    episodes = list(trim_idle(episodes)) if recipe.rules.trim_idle else episodes
    episodes, assumed = _fit_robot(episodes, recipe, workers)
    episodes, infeasible = _cut_for_joint_actions(episodes, settings)
    episodes, stepless = steps_as_episodes(episodes) if settings.export.steps_as_episodes else (episodes, [])
    episodes = score(episodes, settings.quality)

    kept, dropped = _review_base(datasets[0], reviews, settings) if base else ([], Counter[str]())
    repeats = list(find_repeats(prints_of([*kept, *episodes]), {each.demonstration for each in episodes}))
    family = families([*shared, *repeats])
    every, splitting = assign_splits([*kept, *episodes], [base, *sources] if base else sources, settings.export, family)
    kept, episodes = ([each for each in every if _is_of(each, base) == wanted] for wanted in (True, False))
    chosen, left_out = select(episodes, recipe.rules, settings.export.keep)
    chosen, thinned = _thin(chosen, repeats, recipe.rules)
    chosen, again = merge_copies([kept, chosen])
    chosen.sort(key=lambda each: each.split == "eval")

    left_out |= dropped + thinned
    findings = [finding for each in sources for finding in each.findings]
    findings += [*unmatched, *conflicts, *copies, *again, *assumed, *infeasible, *stepless, *explain_left_out(left_out)]
    most_fps = min(filter(None, (each.most_fps for each in sources)), default=None)
    return Finished(
        recipe, episodes, chosen, left_out, examined, unreadable, findings, splitting, rejected_ids(reviews), most_fps
    )


def _mark_copies(
    episodes: list[Episode], datasets: list[Dataset], base: Dataset | None
) -> tuple[list[Episode], list[Link]]:
    """Episodes that a program hands over are left alone, since it may mean them as variants of one another."""
    given = {each.id for dataset in datasets if dataset.format == "episodes" for each in dataset.episodes}
    episodes = list(map(with_fingerprint, episodes))
    again = {each.demonstration for each in episodes}
    old = [each for each in (base.episodes if base else ()) if each.demonstration not in again]
    marked, links = mark_copies([each for each in episodes if each.id not in given], old)
    by_id = {each.id: each for each in marked}
    return [by_id.get(each.id, each) for each in episodes], links


def _thin(episodes: list[Episode], repeats: list[Link], rules: Filter) -> tuple[list[Episode], Counter[str]]:
    thinned = thin_repeats(episodes, repeats) if rules.thin_repeats else episodes
    balanced = balance(thinned, rules.balance_by) if rules.balance_by else thinned
    counts = {"repeating another": len(episodes) - len(thinned), "for balance": len(thinned) - len(balanced)}
    return balanced, +Counter(counts)


def _is_of(episode: Episode, base: Dataset | None) -> bool:
    return base is not None and episode.provenance.dataset == str(base.path)


def _review_base(
    base: Dataset, reviews: dict[str, dict[str, str]], settings: Settings
) -> tuple[list[Episode], Counter[str]]:
    """What stays of a dataset that is added to: all, but for what a review has since rejected or called a failure."""
    asked_for = {each.id for each in base.episodes if why_unsafe(each)}
    episodes = score(note_decisions(base.episodes, reviews), settings.quality)
    safe, left_out = select([each for each in episodes if each.id not in asked_for], Filter(), settings.export.keep)
    stays = {each.id for each in safe} | asked_for
    return [each for each in episodes if each.id in stays and each.standing != Standing.REJECTED], left_out


def _cut_for_joint_actions(episodes: list[Episode], settings: Settings) -> tuple[list[Episode], list[Finding]]:
    if parse(settings.export.action or "").space != "joints" or "infeasible" in settings.export.keep:
        return episodes, []
    return cut_infeasible(episodes, settings.episodes.shortest_s)


def _check(
    episodes: list[Episode], recipe: Recipe, progress: Progress
) -> tuple[list[Episode], list[Examined], dict[str, Finding]]:
    """Runs the quality checks. An earlier verdict stands, unless a threshold is set. What cannot be read is flagged."""
    again = recipe.judge_again or "quality" in recipe.settings.given
    examined, unreadable = examine([each for each in episodes if again or each.status is None], progress)
    judged = [
        each.with_findings([unreadable[each.demonstration]]) if each.demonstration in unreadable else each
        for each in judge(episodes, examined, recipe.settings.quality)
    ]
    return judged, examined, unreadable


def _fit_robot(episodes: list[Episode], recipe: Recipe, workers: Workers) -> tuple[list[Episode], list[Finding]]:
    """Gives joints to the takes that no review rejected, so that only those choose where the robot stands."""
    if not recipe.robot:
        return episodes, []
    from umi_tools.retarget.episodes import drop_arm_findings, retarget
    from umi_tools.retarget.robot_images import draw_robot  # Pinocchio is slow to load.

    label = recipe.robot_label

    def needs_joints(episode: Episode) -> bool:
        has_own = recipe.keep_recorded_joints and episode.provenance.joints_recorded and episode.layout.robot == label
        return episode.standing != Standing.REJECTED and not has_own

    wanted = list(filter(needs_joints, episodes))
    unsafe = {each.id for each in wanted if why_unsafe(each)}
    fitted, findings = retarget(wanted, recipe.robot, label, recipe.settings.arm, workers, unsafe)
    if not recipe.robot_is_named:
        fitted, remarks = drop_arm_findings(fitted, label)
        findings += remarks
    if recipe.settings.images.draw_robot:
        fitted = [draw_robot(each, recipe.robot) for each in fitted]
    places = {each.demonstration: place for place, each in enumerate(episodes)}
    others = [each for each in episodes if not needs_joints(each)]
    return sorted([*others, *fitted], key=lambda each: places[each.demonstration]), findings
