"""Internal validation: Harrell's optimism bootstrap, or cross-validation."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from model_core.arrays import Floats, Ints
from model_core.metrics.assessment import assess, assess_subgroups
from model_core.metrics.figures import Figures, area_error, areas, figures
from model_core.metrics.scored import Scored
from model_core.model.evidence import Validation
from model_core.parallel import map_blocks
from model_core.sample.resampling import Plan
from model_core.sample.sample import Grouping, Sample
from model_core.validation.corrected_curves import tally
from model_core.validation.optimism import Correction, as_corrected, mean_figures, without_optimism
from model_core.validation.stability import Moves

_NOT_VALIDATED = "Not validated. Apparent figures come from the fitted rows, and are too good."
_BATCH_CELLS = 1 << 16  # of scores: enough to spread the cost of each numpy call, and in cache


class Refit(NamedTuple):
    """What came of repeating the whole procedure on one resample."""

    log_odds: Floats | None  # of all rows, (1 or classes, rows); None if it had no fit
    separated: bool
    missing_category: bool


class Refitting(NamedTuple):
    refit: Callable[[Sequence[Sample]], list[Refit]]
    most_at_once: int
    batches_at_once: int = 1  # each on a thread of its own


def apparent_only(scored: Scored, subgroups: Mapping[str, Grouping], note: str) -> Validation:
    within = assess_subgroups(scored, subgroups)
    return Validation(method="none", note=note, apparent=assess(scored), apparent_subgroups=within)


def validate(
    scored: Scored,
    subgroups: Mapping[str, Grouping],
    plots: Mapping[str, Any],
    plan: Plan,
    refitting: Refitting,
    progress: Callable[[float], None],
) -> Validation:
    """`plots` is the apparent `plot_data`. `progress` is told the share that is done."""
    unvalidated = apparent_only(scored, subgroups, _NOT_VALIDATED)
    if plan.method == "none":
        return unvalidated
    resampling = _Resampling(scored, plan, refitting, progress)
    found = resampling.bootstrap() if plan.method == "bootstrap" else resampling.cross_validate()
    counts = resampling.counts
    if 2 * counts["failed"] > plan.refits:
        found = None
    return Validation(
        method=plan.method,
        note=_note(plan, scored.sample, counts, is_corrected=found is not None),
        seed=plan.seed,
        resamples=plan.resamples,
        repeats=plan.repeats,
        resamples_separated=counts["separated"],
        resamples_missing_category=counts["missing_category"],
        resamples_failed=counts["failed"],
        apparent=unvalidated.apparent,
        apparent_subgroups=unvalidated.apparent_subgroups,
        corrected=as_corrected(found, scored, plots) if found else None,
        stability=resampling.moves.stability() if found else None,
    )


class _Resampling:
    def __init__(
        self, scored: Scored, plan: Plan, refitting: Refitting, progress: Callable[[float], None]
    ) -> None:
        self._scored, self._plan, self._refitting = scored, plan, refitting
        self._draws = self._draw(progress)
        self.counts, self.moves = Counter[str](), Moves(scored, plan)

    def bootstrap(self) -> Correction | None:
        scored, sample = self._scored, self._scored.sample

        def try_out(
            batch: list[Floats],
        ) -> tuple[list[Refit], list[tuple[Figures, Figures, Floats]]]:
            resamples = list(map(sample.resampled, batch))
            refits = self._refitting.refit(resamples)
            pairs = zip(refits, resamples, strict=True)
            fitted = [(r.log_odds, own.weights) for r, own in pairs if r.log_odds is not None]
            if not fitted:
                return refits, []
            log_odds, weights = map(np.array, zip(*fitted, strict=True))
            trained = figures(scored, log_odds, weights, errors=False)
            tested = figures(scored, log_odds, sample.weights, errors=False)
            return refits, [(trained, tested, tally(scored, log_odds, weights, sample.weights))]

        batches, pairs, tallies = self._batches(self._plan.resamples), [], np.zeros(1)
        while some := list(islice(batches, self._refitting.batches_at_once)):
            for refits, found in map_blocks(try_out, some):
                self._record(refits)
                for own, original, sums in found:
                    pairs.append((own, original))
                    tallies = tallies + sums
        if not pairs:
            return None
        apparent, (trained, tested) = _figures(scored), zip(*pairs, strict=True)
        overall = without_optimism(
            apparent.overall, [one.overall for one in trained], [one.overall for one in tested]
        )
        per_class = without_optimism(
            apparent.per_class, [x.per_class for x in trained], [x.per_class for x in tested]
        )
        # The apparent AUC misses the true one as a resample's misses its own on the original rows.
        misses = np.concatenate([a.overall["auc"] - b.overall["auc"] for a, b in pairs])
        error = np.fmax(misses.std(), area_error(scored))
        return Correction(overall, per_class, float(error), *tallies)

    def cross_validate(self) -> Correction | None:
        """Each row is scored by the fit that left it out, and the figures come from all those."""
        scored, by_repeat, by_fold, tested = self._scored, [], [], np.zeros(1)
        for _ in range(self._plan.repeats):
            if not (folds := list(self._held_out())):
                return None
            if self._plan.auc_by_fold:
                by_fold += [areas(self._pooled([fold])) for fold in folds]
            pooled = self._pooled(folds)
            # A lone event is never held out, and the rows that are left would flatter the model.
            if np.count_nonzero(pooled.sample.class_totals()) < 2:
                return None
            by_repeat.append(_figures(pooled))
            tested = tested + tally(pooled, pooled.log_odds[None], pooled.sample.weights)[0]
        overall = mean_figures([found.overall for found in by_repeat])
        per_class = mean_figures([found.per_class for found in by_repeat])
        if by_fold:
            is_defined = np.isfinite(each := np.array(by_fold))
            aucs = each.sum(axis=0, where=is_defined) / is_defined.sum(axis=0)
            overall["auc"] = np.array([aucs.sum(where=np.isfinite(aucs)) / np.isfinite(aucs).sum()])
            per_class |= {} if scored.binary else {"auc": aucs[None]}
        (trained,) = tally(scored, scored.log_odds[None], scored.sample.weights)
        return Correction(overall, per_class, area_error(pooled), trained, tested)

    def _held_out(self) -> Iterator[tuple[Ints, Floats, Floats]]:
        """For each fold of the next split: its rows, the share held of each, and their log odds."""
        for batch in self._batches(self._plan.resamples):
            refits = self._refitting.refit(list(map(self._scored.sample.resampled, batch)))
            self._record(refits)
            for refit, shares in zip(refits, batch, strict=True):
                if refit.log_odds is not None and (rows := np.flatnonzero(shares < 1)).size:
                    yield rows, 1 - shares[rows], refit.log_odds[:, rows]

    def _pooled(self, folds: list[tuple[Ints, Floats, Floats]]) -> Scored:
        rows, shares, log_odds = (
            np.concatenate(part, axis=-1) for part in zip(*folds, strict=True)
        )
        sample = self._scored.sample.take(rows)
        sample = sample if sample.counts is None else sample.resampled(shares)
        return replace(self._scored, log_odds=log_odds, sample=sample)

    def _draw(self, progress: Callable[[float], None]) -> Iterator[Floats]:
        for done, shares in enumerate(self._plan.draw(self._scored.sample)):
            progress(done / self._plan.refits)
            yield shares

    def _batches(self, resamples: int) -> Iterator[list[Floats]]:
        size = min(max(_BATCH_CELLS // self._scored.log_odds.size, 1), self._refitting.most_at_once)
        draws = islice(self._draws, resamples)
        return iter(lambda: list(islice(draws, size)), [])

    def _record(self, refits: list[Refit]) -> None:
        for log_odds, separated, missing_category in refits:
            self.counts.update(
                failed=int(log_odds is None),
                separated=int(separated),
                missing_category=int(missing_category),
            )
            if log_odds is not None:
                self.moves.add(log_odds)


def _figures(scored: Scored) -> Figures:
    return figures(scored, scored.log_odds[None], scored.sample.weights, errors=False)


def _note(plan: Plan, sample: Sample, counts: Counter[str], *, is_corrected: bool) -> str:
    how = (
        f"Corrected for optimism with {plan.resamples:,} bootstrap resamples"
        if plan.method == "bootstrap"
        else f"Corrected by {plan.resamples:,}-fold cross-validation, pooling the held-out rows"
    )
    how += f", {plan.repeats} times over" if plan.repeats > 1 else ""
    how += ", with the AUC averaged over folds" if plan.auc_by_fold else ""
    sentences = [f"{how}; the whole fit was repeated in each.", plan.reason]
    if sample.groups is not None:
        sentences.append("Each patient's rows were kept together.")
    if count := counts["separated"]:
        sentences.append(f"The outcome was separated in {count:,}, and handled as in training.")
    if count := counts["missing_category"]:
        sentences.append(f"A rare category was absent from {count:,}.")
    if count := counts["failed"]:
        sentences.append(f"Left out for lack of an outcome class or of a fit: {count:,}.")
    if not is_corrected:
        sentences.append("That leaves too few to give corrected figures.")
    return " ".join(filter(None, sentences))
