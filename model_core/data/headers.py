"""A table's headers as distinct names."""

from collections import Counter
from collections.abc import Collection, Sequence

from model_core.values.names import tidy_name


def column_names(headers: Sequence[str]) -> dict[str, str]:
    """Each column's tidy header, by a name of its own. An empty or repeated one gets a new name."""
    tidy = list(map(tidy_name, headers))
    taken, seen, names = set(tidy), Counter[str](), {}
    for number, header in enumerate(tidy, 1):
        seen[header] += 1
        name = header
        if not header or seen[header] > 1:
            name = free_name(f"{header} ({seen[header]})" if header else f"column_{number}", taken)
            taken.add(name)
        names[name] = header
    return names


def made_up(names: dict[str, str]) -> dict[str, str]:
    return {name: header for name, header in names.items() if name != header}


def free_name(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name += "_"
    return name
