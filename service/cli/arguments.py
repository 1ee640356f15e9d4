"""What is typed on the command line, as the API's values."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import typer

from model_core.values.numbers import plain_number

_NOT_OPTIONS = {"self", "data", "file", "output", "model", "models", "progress"}


def merged_options(options: str | None, **flags: object) -> dict[str, Any]:
    """The JSON of `--options`, and the flags that were given."""
    try:
        merged = json.loads(options or "{}")
    except ValueError, RecursionError:
        merged = None
    if not isinstance(merged, dict):
        message = """give a JSON object, such as '{"degree": 2}'"""
        raise typer.BadParameter(message, param_hint="--options")
    for name in merged.keys() & _NOT_OPTIONS:
        raise typer.BadParameter(f"`{name}` cannot be set here", param_hint="--options")
    for name, value in flags.items():
        if value is not None and merged.setdefault(name, value) != value:
            raise typer.BadParameter(
                f"`{name}` also has a flag; give it once", None, None, "--options"
            )
    return merged


def design(
    patient: str | None,
    counts: str | None,
    weights: str | None,
    prevalence: float | None,
    follow_up: str | None,
) -> dict[str, object]:
    """The flags that describe a study, as its options."""
    flags: dict[str, object] = {"counts": counts, "weights": weights, "prevalence": prevalence}
    flags["patient"] = False if patient == "false" else patient
    if follow_up == "false":
        flags["follow_up"] = False
    elif follow_up is not None:
        time, _, horizon = follow_up.rpartition("=")
        if not time or plain_number(horizon) is None:
            message = "give the time column and the horizon, such as days=3650"
            raise typer.BadParameter(message, param_hint="--follow-up")
        flags["follow_up"] = {"time": time, "horizon": plain_number(horizon)}
    return flags


def version(typed: str) -> tuple[str, int | None]:
    name, colon, number = typed.partition(":")
    if colon and not (number.isascii() and number.isdecimal()):
        raise typer.BadParameter("give a model as NAME, or as NAME:VERSION such as heart:2")
    return name, int(number[:10]) if colon else None


def features(pairs: Sequence[str], schema: Mapping[str, Any]) -> dict[str, object]:
    """`NAME=VALUE` pairs, typed by the model's inputs. The service judges what is left as text."""
    inputs, typed = schema["properties"], dict[str, object]()
    for pair in pairs:
        if "=" not in pair:
            raise typer.BadParameter("give one FILE, or a NAME=VALUE for each input")
        known = [name for name in inputs if pair.startswith(f"{name}=")]  # a name may hold a `=`
        name = max(known, key=len, default=pair.partition("=")[0])
        if known and name in typed:
            raise typer.BadParameter(f"{name!r} is given twice")
        text = pair[len(name) + 1 :].strip()
        is_number = bool(known) and "number" in inputs[name]["type"]
        typed[name] = None if not text else number_or_text(text) if is_number else text
    return typed


def number_or_text(text: str) -> float | str:
    return text if (number := plain_number(text)) is None else number
