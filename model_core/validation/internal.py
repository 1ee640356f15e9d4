"""Internal validation: Harrell's optimism bootstrap, or cross-validation."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from model_core.arrays import Floats, Ints
from model_core.metrics.assessment import Scored, assess, assess_subgroups
from model_core.model.evidence import Validation
from model_core.parallel import map_blocks
from model_core.training.procedure import Run
from model_core.training.refits import Repeat, Resampler, has_shortcut
from model_core.training.validation_choice import Plan, plan_validation
from model_core.validation.optimism import as_corrected, measure, without_optimism

_BATCH_CELLS = 1 << 16  # of scores: enough to spread the cost of each numpy call, and in cache
_MAX_BATCH = 100
_BATCHES_PER_ROUND = 4

Tally = Counter[str]


def validate(run: Run, scored: Scored, progress: Callable[[float], None]) -> Validation:
    """`progress` is told the share that is done."""
    plan = plan_validation(run)
    figures, tally = None, Tally()
    if plan.method != "none":
        method = _bootstrap if plan.method == "bootstrap" else _cross_validate
        figures, tally = method(run, scored, plan.resamples, progress)
    if 2 * tally["failed"] > plan.resamples:
        figures = None
    return Validation(
        method=plan.method,
        note=_note(plan, tally, corrected=figures is not None),
        seed=run.procedure.options.seed if plan.resamples else None,
        resamples=plan.resamples,
        resamples_separated=tally["separated"],
        resamples_missing_category=tally["missing_category"],
        resamples_failed=tally["failed"],
        apparent=assess(scored),
        corrected=None if figures is None else as_corrected(figures, scored.classes),
        apparent_subgroups=assess_subgroups(scored, run.dataset.subgroups),
    )


def _bootstrap(
    run: Run, scored: Scored, resamples: int, progress: Callable[[float], None]
) -> tuple[Floats | None, Tally]:
    in_bulk, rows = has_shortcut(run), len(scored.y)
    resampler = Resampler(run, in_bulk=in_bulk)

    def try_out(samples: Ints) -> tuple[list[tuple[Floats, Floats]], Tally]:
        repeats = resampler.repeat(samples)
        fits = [
            (replace(scored, log_odds=repeat.log_odds), sample)
            for repeat, sample in zip(repeats, samples, strict=True)
            if repeat.log_odds is not None
        ]
        if not fits:
            return [], _count(repeats)
        trained = measure([tested.take(sample) for tested, sample in fits])
        on_all_rows = measure([tested for tested, _ in fits])
        return list(zip(trained, on_all_rows, strict=True)), _count(repeats)

    random = np.random.default_rng(run.procedure.options.seed)
    batch = min(max(_BATCH_CELLS // scored.log_odds.size, 1), _MAX_BATCH if in_bulk else 10)
    per_round = batch * (_BATCHES_PER_ROUND if in_bulk else 1)
    pairs, tally = [], Tally()
    for done in range(0, resamples, per_round):
        progress(done / resamples)
        samples = random.integers(rows, size=(min(per_round, resamples - done), rows))
        batches = [samples[start : start + batch] for start in range(0, len(samples), batch)]
        for found, counts in map_blocks(try_out, batches):
            pairs += found
            tally += counts
    if not pairs:
        return None, tally
    return without_optimism(measure([scored])[0], *np.stack(pairs, axis=1)), tally


def _cross_validate(
    run: Run, scored: Scored, folds: int, progress: Callable[[float], None]
) -> tuple[Floats | None, Tally]:
    """Each row is scored by the fit that left it out, and the figures come from all such scores."""
    resampler, y = Resampler(run, in_bulk=False), scored.y
    shuffled = np.random.default_rng(run.procedure.options.seed).permutation(len(y))
    fold_of = np.empty_like(y)
    fold_of[shuffled[np.argsort(y[shuffled].astype(np.uint8), kind="stable")]] = (
        np.arange(len(y)) % folds
    )
    held_out, tally = np.full_like(scored.log_odds, np.nan), Tally()
    for fold in range(folds):
        progress(fold / folds)
        held = fold_of == fold
        repeats = resampler.repeat(np.flatnonzero(~held)[None])
        tally += _count(repeats)
        if (log_odds := repeats[0].log_odds) is not None:
            np.copyto(held_out, log_odds, where=held)
    pooled = replace(scored, log_odds=held_out).take(np.flatnonzero(~np.isnan(held_out[0])))
    # Without the only event's fold, what is left would flatter the model.
    comparable = np.count_nonzero(np.bincount(pooled.y)) > 1
    return (measure([pooled])[0] if comparable else None), tally


def _count(repeats: list[Repeat]) -> Tally:
    return Tally(
        failed=sum(repeat.log_odds is None for repeat in repeats),
        separated=sum(repeat.separated for repeat in repeats),
        missing_category=sum(repeat.missing_category for repeat in repeats),
    )


def _note(plan: Plan, tally: Tally, *, corrected: bool) -> str:
    if plan.method == "none":
        return "Not validated. Apparent figures come from the fitted rows, and are too good."
    how = (
        f"Corrected for optimism with {plan.resamples:,} bootstrap resamples"
        if plan.method == "bootstrap"
        else f"Corrected by {plan.resamples:,}-fold cross-validation, pooling the held-out rows"
    )
    sentences = [f"{how}; the whole fit was repeated in each.", plan.reason]
    if count := tally["separated"]:
        sentences.append(f"The outcome was separated in {count:,}, and handled as in training.")
    if count := tally["missing_category"]:
        sentences.append(f"A rare category was absent from {count:,}.")
    if count := tally["failed"]:
        sentences.append(f"Left out for lack of an outcome class or of a fit: {count:,}.")
    if not corrected:
        sentences.append("That leaves too few to give corrected figures.")
    return " ".join(filter(None, sentences))
