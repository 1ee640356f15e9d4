"""Internal validation: Harrell's optimism bootstrap, or cross-validation."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from model_core.arrays import Floats, Mask
from model_core.metrics.assessment import assess, assess_subgroups
from model_core.metrics.figures import Figures, areas, figures
from model_core.metrics.scored import Scored
from model_core.model.evidence import Corrected, Validation
from model_core.parallel import map_blocks
from model_core.sample.resampling import Plan
from model_core.sample.sample import Grouping
from model_core.validation.optimism import as_corrected, mean_figures, without_optimism

_NOT_VALIDATED = "Not validated. Apparent figures come from the fitted rows, and are too good."
_BATCH_CELLS = 1 << 16  # of scores: enough to spread the cost of each numpy call, and in cache


class Refit(NamedTuple):
    """What came of repeating the whole procedure on one resample."""

    log_odds: Floats | None  # of all rows, (1 or classes, rows); None if it had no fit
    separated: bool
    missing_category: bool


class Refitting(NamedTuple):
    refit: Callable[[Floats], list[Refit]]  # from row weights, (resamples, rows)
    most_at_once: int
    batches_at_once: int = 1  # each on a thread of its own


def apparent_only(scored: Scored, subgroups: Mapping[str, Grouping], note: str) -> Validation:
    within = assess_subgroups(scored, subgroups)
    return Validation(method="none", note=note, apparent=assess(scored), apparent_subgroups=within)


def validate(
    scored: Scored,
    subgroups: Mapping[str, Grouping],
    plan: Plan,
    refitting: Refitting,
    progress: Callable[[float], None],
) -> Validation:
    """`progress` is told the share that is done."""
    unvalidated = apparent_only(scored, subgroups, _NOT_VALIDATED)
    if plan.method == "none":
        return unvalidated
    tally = Counter[str]()

    def resamples() -> Iterator[Floats]:
        for done, weights in enumerate(plan.draw(scored.sample)):
            progress(done / plan.refits)
            yield weights

    if plan.method == "bootstrap":
        corrected = _bootstrap(scored, resamples(), refitting, tally)
    else:
        corrected = _cross_validate(scored, resamples(), refitting, tally, plan)
    if 2 * tally["failed"] > plan.refits:
        corrected = None
    return Validation(
        method=plan.method,
        note=_note(plan, tally, is_corrected=corrected is not None),
        seed=plan.seed,
        resamples=plan.resamples,
        repeats=plan.repeats,
        resamples_separated=tally["separated"],
        resamples_missing_category=tally["missing_category"],
        resamples_failed=tally["failed"],
        apparent=unvalidated.apparent,
        apparent_subgroups=unvalidated.apparent_subgroups,
        corrected=corrected,
    )


def _bootstrap(
    scored: Scored, resamples: Iterator[Floats], refitting: Refitting, tally: Counter[str]
) -> Corrected | None:
    def try_out(weights: Floats) -> tuple[Counter[str], list[tuple[Figures, Figures]]]:
        refits = refitting.refit(weights)
        fitted = [refit.log_odds is not None for refit in refits]
        if not any(fitted):
            return _count(refits), []
        log_odds = np.array([refit.log_odds for refit in refits if refit.log_odds is not None])
        trained = figures(scored, log_odds, weights[fitted], errors=False)
        tested = figures(scored, log_odds, scored.sample.weights, errors=False)
        return _count(refits), [(trained, tested)]

    batches = _batches(resamples, scored, refitting)
    pairs = []
    while some := list(islice(batches, refitting.batches_at_once)):
        for counts, found in map_blocks(try_out, some):
            tally += counts
            pairs += found
    if not pairs:
        return None
    apparent, (trained, tested) = _figures(scored), zip(*pairs, strict=True)
    overall = without_optimism(
        apparent.overall, [one.overall for one in trained], [one.overall for one in tested]
    )
    per_class = without_optimism(
        apparent.per_class, [one.per_class for one in trained], [one.per_class for one in tested]
    )
    return as_corrected(overall, per_class, scored.classes)


def _cross_validate(
    scored: Scored,
    resamples: Iterator[Floats],
    refitting: Refitting,
    tally: Counter[str],
    plan: Plan,
) -> Corrected | None:
    """Each row is scored by the fit that left it out, and the figures come from all such scores."""

    def fitted_folds() -> Iterator[tuple[Floats, Mask]]:
        """Of the next split: each fit's log odds, and the rows that it left out."""
        for weights in _batches(islice(resamples, plan.resamples), scored, refitting):
            tally.update(_count(refits := refitting.refit(weights)))
            for refit, own in zip(refits, weights, strict=True):
                if refit.log_odds is not None:
                    yield refit.log_odds, own == 0

    by_repeat, by_fold = [], []
    for _ in range(plan.repeats):
        held_out = np.full_like(scored.log_odds, np.nan)
        for log_odds, is_held in fitted_folds():
            np.copyto(held_out, log_odds, where=is_held)
            if plan.auc_by_fold:
                by_fold.append(
                    areas(replace(scored, log_odds=log_odds).take(np.flatnonzero(is_held)))
                )
        pooled = replace(scored, log_odds=held_out).take(np.flatnonzero(~np.isnan(held_out[0])))
        # A lone event is never held out, and the rows that are left would flatter the model.
        if np.count_nonzero(pooled.sample.class_totals()) < 2:
            return None
        by_repeat.append(_figures(pooled))
    overall = mean_figures([found.overall for found in by_repeat])
    per_class = mean_figures([found.per_class for found in by_repeat])
    if by_fold:
        is_defined = np.isfinite(by_fold)
        aucs = np.sum(by_fold, axis=0, where=is_defined) / is_defined.sum(axis=0)
        overall["auc"] = np.array([aucs.sum(where=np.isfinite(aucs)) / np.isfinite(aucs).sum()])
        per_class |= {} if scored.binary else {"auc": aucs[None]}
    return as_corrected(overall, per_class, scored.classes)


def _batches(resamples: Iterator[Floats], scored: Scored, refitting: Refitting) -> Iterator[Floats]:
    size = min(max(_BATCH_CELLS // scored.log_odds.size, 1), refitting.most_at_once)
    return map(np.array, iter(lambda: list(islice(resamples, size)), []))


def _figures(scored: Scored) -> Figures:
    return figures(scored, scored.log_odds[None], scored.sample.weights, errors=False)


def _count(refits: list[Refit]) -> Counter[str]:
    return Counter(
        failed=sum(refit.log_odds is None for refit in refits),
        separated=sum(refit.separated for refit in refits),
        missing_category=sum(refit.missing_category for refit in refits),
    )


def _note(plan: Plan, tally: Counter[str], *, is_corrected: bool) -> str:
    how = (
        f"Corrected for optimism with {plan.resamples:,} bootstrap resamples"
        if plan.method == "bootstrap"
        else f"Corrected by {plan.resamples:,}-fold cross-validation, pooling the held-out rows"
    )
    how += f", {plan.repeats} times over" if plan.repeats > 1 else ""
    how += ", with the AUC averaged over folds" if plan.auc_by_fold else ""
    sentences = [f"{how}; the whole fit was repeated in each.", plan.reason]
    if count := tally["separated"]:
        sentences.append(f"The outcome was separated in {count:,}, and handled as in training.")
    if count := tally["missing_category"]:
        sentences.append(f"A rare category was absent from {count:,}.")
    if count := tally["failed"]:
        sentences.append(f"Left out for lack of an outcome class or of a fit: {count:,}.")
    if not is_corrected:
        sentences.append("That leaves too few to give corrected figures.")
    return " ".join(filter(None, sentences))
