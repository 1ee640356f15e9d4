"""The time until the event or the last contact, which is not known when a risk is asked for."""

import re
from itertools import pairwise

import numpy as np

from model_core.arrays import Floats, Ints
from model_core.data import remedies
from model_core.data.columns import Column
from model_core.data.doubts.doubt import Doubt
from model_core.data.doubts.tally import Tally
from model_core.data.identifiers import header_words

# Patterns for one word of a header.
_TIME = re.compile(r"(\w{0,4}times?|tte|days?|weeks?|months?|years?|yrs|duration)\d?")
_END = re.compile(r"(followup|fu|surv(ival)?|os|[pdr]fs|event|death|censor\w*)(time)?")
_FILLER = re.compile("t|in|of")
_SAMPLE = 20_000


def follow_up_doubt(column: Column, target: str, classes: Floats) -> Doubt | None:
    """By its header; and unless that leaves no doubt, by events that come early, from the start."""
    words = header_words(column.name).replace("follow up", "followup").split()
    is_time, is_end = (any(map(pattern.fullmatch, words)) for pattern in (_TIME, _END))
    if not (is_time or is_end or words == ["t"]) or column.ends[0] < 0:
        return None
    step = len(classes) // _SAMPLE | 1
    known = ~np.isnan(column.values[::step] + classes[::step])
    times, y = column.values[::step][known], classes[::step][known].astype(np.intp)
    if len(tally := Tally.of(times)) < 10:
        return None
    is_plain = _speaks_only_of_time(words, header_words(target).split())
    earlier, z = _earliness(tally, times, y)
    if is_plain:  # the event may also be to survive
        comes_early = z > 2 if is_end or words == ["time"] or len(z) > 2 else z[1:] > 2
    else:  # most patients are followed for a good part of the longest time
        is_long = len(z) == 2 and tally.median() > tally.values[-1] / 5
        comes_early = ((z > 3) & (earlier > 0.75))[1:] & is_long
    has_the_shape = comes_early.any() and tally.values[0] <= tally.median() / 4
    if not (has_the_shape or (is_plain and is_time and is_end)):
        return None
    return Doubt(
        column.name,
        "looks like the time to the event or to the end of follow-up, which is not known when a "
        "risk is asked for.",
        remedies.exclude(column.name),
        "It is known beforehand",
        is_certain=is_plain,
    )


def _speaks_only_of_time(words: list[str], target: list[str]) -> bool:
    """As "survival months" and "days to relapse" do, and "exercise time" does not."""
    is_time_to = any(_TIME.fullmatch(a) and b in ("to", "until") for a, b in pairwise(words))
    others = (word for word in words if word not in target)
    return is_time_to or all(any(p.fullmatch(w) for p in (_TIME, _END, _FILLER)) for w in others)


def _earliness(tally: Tally, times: Floats, y: Ints) -> tuple[Floats, Floats]:
    """By class: the Mann-Whitney chance that its row is earlier than another's, and that as a z."""
    ranks = (tally.counts.cumsum() - tally.counts / 2)[tally.values.searchsorted(times)] / len(y)
    sizes = np.bincount(y)
    with np.errstate(all="ignore"):  # a class may have no rows here
        earlier = 0.5 + (0.5 - np.bincount(y, ranks) / sizes) * len(y) / (len(y) - sizes)
        return earlier, (earlier - 0.5) * np.sqrt(12 * sizes * (len(y) - sizes) / len(y))
