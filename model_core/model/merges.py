"""Spellings or levels that become one level, as in `{"other": ["asian", "mixed"]}`."""

from collections.abc import Mapping
from typing import Annotated

from pydantic import AfterValidator, Field

from model_core.limits import MAX_TERMS
from model_core.model.record import Label
from model_core.values.levels import level_key, level_text


def merged_into(merges: Mapping[str, tuple[Label, ...]]) -> dict[str, str]:
    """The level that each spelling becomes, by the spelling's key."""
    return {
        level_key(part): level_text(level)
        for level, parts in merges.items()
        for part in (level, *parts)
    }


def with_merged(positions: Mapping[str, int], merges: Merges) -> dict[str, int]:
    """Levels' positions, and those of the spellings that become them."""
    by_key = {level_key(level): position for level, position in positions.items()}
    others = {
        part: by_key[key]
        for part, level in merged_into(merges).items()
        if (key := level_key(level)) in by_key
    }
    return {**positions, **others}


def _one_level_each(merges: dict[str, tuple[Label, ...]]) -> dict[str, tuple[Label, ...]]:
    keys = [{level_key(part) for part in (level, *parts)} for level, parts in merges.items()]
    if sum(map(len, keys)) > len(set().union(*keys)) or not all(map(level_key, merges)):
        raise ValueError("each level needs a name, and a value can be merged into only one")
    return merges


Merges = Annotated[
    dict[str, Annotated[tuple[Label, ...], Field(max_length=MAX_TERMS)]],
    Field(max_length=MAX_TERMS),
    AfterValidator(_one_level_each),
]
