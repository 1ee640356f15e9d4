"""An error as one text, for readers that get no list of faults."""

import json
from collections.abc import Iterable

from model_core.errors import Remedy, RiskserveError

_MOST_PLACES = 10


def in_full(error: RiskserveError) -> str:
    """A line for each kind of fault, with its field and places, and one for each remedy."""
    places: dict[tuple[str, str], list[str]] = {}
    remedies = {(fault.field, fault.message): fault.remedies for fault in error.problems}
    for fault in error.problems:
        found = places.setdefault((fault.field, fault.message), [])
        if fault.row is not None:
            found.append(f"row {fault.row}")
        elif fault.index is not None:
            found.append(f"index {fault.index}")
    # Most errors open with the words of their first fault.
    lines = [] if any(message in error.message for _, message in places) else [error.message]
    for (field, message), found in places.items():
        shown = [*found[:_MOST_PLACES], "..."] if len(found) > _MOST_PLACES else found
        where = f" ({', '.join(shown)})" if shown else ""
        lines.append(
            f"{message}{where}" if f"`{field}`" in message else f"{field}: {message}{where}"
        )
        lines += remedy_lines(remedies[field, message])
    return "\n".join(lines)


def remedy_lines(remedies: Iterable[Remedy]) -> list[str]:
    return [f"  {r.label}: {json.dumps(r.options, ensure_ascii=False)}" for r in remedies]
