"""The time until the event or the last contact, which is not known when a risk is asked for."""

import re

import numpy as np

from model_core.arrays import Floats
from model_core.data import remedies
from model_core.data.columns import Column
from model_core.data.doubts.doubt import Doubt
from model_core.data.doubts.tails import Tally
from model_core.data.identifiers import header_words

_TIME = r"(\w{0,4}times?|tte|days?|weeks?|months?|years?|yrs|duration)\d?"
_END = r"(follow ?up|fu|surv(ival)?|os|[pdr]fs|event|death|censor\w*)"
_PLAIN = re.compile(rf"(({_TIME}|{_END}|t|in|of) ?)+|(.* )?{_TIME} (to|until)( .*)?")
_TIMED = re.compile(rf"(.* )?({_TIME}|{_END})( .*)?|t")
_EITHER_WAY = re.compile(rf"time|.*\b{_END}.*")  # even if the event is to survive
_SAMPLE = 20_000


def follow_up_doubt(column: Column, target: str, classes: Floats) -> Doubt | None:
    """By its header, and by its shape: one outcome comes early, from the very start."""
    own = set(header_words(target).split())
    words = header_words(column.name)
    if not _TIMED.fullmatch(words) or column.ends[0] < 0:
        return None
    step = len(classes) // _SAMPLE | 1
    times, y = column.values[::step], classes[::step]
    known = ~np.isnan(times + y)
    times, y = times[known], y[known].astype(np.intp)
    if len(tally := Tally.of(times)) < 10 or tally.values[0] > tally.median() / 4:
        return None
    ranks = (tally.counts.cumsum() - tally.counts / 2)[tally.values.searchsorted(times)] / len(y)
    sizes = np.bincount(y)
    with np.errstate(all="ignore"):  # a class may have no rows here
        # By class, the Mann-Whitney chance that one of its rows is earlier than another row.
        earlier = 0.5 + (0.5 - np.bincount(y, ranks) / sizes) * len(y) / (len(y) - sizes)
        z = (earlier - 0.5) * np.sqrt(12 * sizes * (len(y) - sizes) / len(y))
    rest = " ".join(word for word in words.split() if word not in own) or words
    if is_plain := bool(_PLAIN.fullmatch(rest)):
        comes_early = z > 2 if len(sizes) > 2 or _EITHER_WAY.fullmatch(words) else z[1:] > 2
    else:
        comes_early = ((z > 3) & (earlier > 0.75))[1:] & (len(sizes) == 2)
    # Most patients are followed for a good part of the longest time.
    if not comes_early.any() or not (is_plain or tally.median() > tally.values[-1] / 5):
        return None
    return Doubt(
        column.name,
        "looks like the time to the event or to the end of follow-up, which is not known when a "
        "risk is asked for.",
        remedies.exclude(column.name),
        "It is known beforehand",
        is_certain=is_plain,
    )
