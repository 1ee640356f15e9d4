"""The minimum sample size for developing a risk model, by the three criteria of Riley et al."""

import math
from itertools import combinations

from model_core.errors import InvalidInput
from model_core.model.evidence import SampleSize
from model_core.sample.sample import Sample

_SHRINKAGE = 0.9
_OPTIMISM = 0.05
_RISK_MARGIN = 0.05
_ASSUMED_SHARE = 0.15  # of the largest possible R², where earlier studies give no figure
_LARGEST_COUNT = 2**53


def rows_by_criterion(r2: float, parameters: int, prevalence: float) -> list[float]:
    def for_shrinkage(shrinkage: float) -> float:
        return parameters / ((shrinkage - 1) * math.log1p(-r2 / shrinkage))

    return [
        for_shrinkage(_SHRINKAGE),
        for_shrinkage(r2 / (r2 + _OPTIMISM * largest_r2(prevalence))),
        (1.96 / _RISK_MARGIN) ** 2 * prevalence * (1 - prevalence),
    ]


def largest_r2(prevalence: float) -> float:
    """The Cox-Snell R² of a perfect model."""
    mean_log_likelihood = sum(share * math.log(share) for share in (prevalence, 1 - prevalence))
    return -math.expm1(2 * mean_log_likelihood)


def sample_size(sample: Sample, parameters: int, expected_r2: float | None) -> SampleSize:
    """With several classes, the most demanding pair decides."""
    counts = sample.patients_by_class().tolist()
    total = round(sum(counts))

    def for_pair(others: float, events: float) -> tuple[list[int], float, float]:
        prevalence = events / (others + events)
        r2 = expected_r2 or _ASSUMED_SHARE * largest_r2(prevalence)
        if r2 >= largest_r2(prevalence):
            message = (
                f"`expected_r2` must be below {largest_r2(prevalence):.3g}, the Cox-Snell R² of a "
                "perfect model for this outcome. Check that it is not Nagelkerke's."
            )
            raise InvalidInput.about("expected_r2", "invalid_option", message)
        rows = rows_by_criterion(max(r2, 1e-100), parameters, prevalence)
        scale = sum(counts) / (others + events)
        return [math.ceil(min(n * scale, _LARGEST_COUNT)) for n in rows], prevalence, r2

    pairs = (for_pair(*pair) for pair in combinations(filter(None, counts), 2))
    rows, prevalence, r2 = max(pairs, key=lambda pair: max(pair[0]))
    origin = (
        "as given in `expected_r2`"
        if expected_r2
        else f"a cautious {_ASSUMED_SHARE:.0%} of the most that is possible; give `expected_r2` "
        "from earlier studies to replace it"
    )
    return SampleSize(
        required=max(rows),
        enough=total >= max(rows),
        available=total,
        parameters=parameters,
        prevalence=prevalence,
        cox_snell_r2=r2,
        required_by_criterion=rows,
        assumptions=f"Terms fitted: {parameters:,}. Share of events: {prevalence:.1%}"
        + (", within the pair of classes that needs the most rows" if len(counts) > 2 else "")
        + f". Cox-Snell R²: {r2:.3g}, {origin}."
        + " Each patient counts once, however many rows they have." * (sample.groups is not None)
        + " Patients count as they were sampled, without weights." * bool(sample.sampling)
        + " Only patients whose outcome by the horizon is known count." * bool(sample.censoring),
    )
