"""Commands that call a running service, through the Python client."""

import sys
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Argument, Option

from service.cli import arguments, evidence_views, views
from service.cli.exits import Exit
from service.cli.terminal import progress_bar, say

if TYPE_CHECKING:
    from service.client import Client

app = typer.Typer()

Table = Annotated[Path, Argument(exists=True, dir_okay=False, help="CSV, Excel, Parquet, ...")]
Model = Annotated[str, Option("--model", "-m", help="The model's name.")]
Version = Annotated[int | None, Option(min=1, help="By default, the live version.")]
Threshold = Annotated[float | None, Option(help="The label is positive from this probability up.")]
Subgroups = Annotated[
    list[str] | None, Option("--subgroup", help="Also give performance by this column. Repeatable.")
]
Patient = Annotated[
    str | None, Option(metavar="COLUMN", help="Says which rows are one patient; `false` for none.")
]
Counts = Annotated[str | None, Option(metavar="COLUMN", help="The patients that each row counts.")]
Weights = Annotated[str | None, Option(metavar="COLUMN", help="Sampling weights.")]
Prevalence = Annotated[float | None, Option(help="The event's true share, for case-control data.")]
FollowUp = Annotated[
    str | None, Option(metavar="COLUMN=HORIZON", help="For the risk by then, such as days=3650.")
]
Options = Annotated[str | None, Option(metavar="JSON", help="Any other option of the API.")]
Url = Annotated[str | None, Option(help="By default RISKSERVE_URL, or http://127.0.0.1:8000.")]
Key = Annotated[str | None, Option(help="By default RISKSERVE_KEY, or this machine's admin key.")]
AsJson = Annotated[bool, Option("--json", help="Print the reply as JSON.")]


@app.command()
def train(
    file: Table,
    target: Annotated[str, Option(metavar="COLUMN", help="The outcome column.")],
    name: Annotated[str | None, Option(help="The model's name. By default `default`.")] = None,
    positive: Annotated[
        list[str] | None, Option(help="An outcome that counts as the event. Repeatable.")
    ] = None,
    kind: Annotated[Literal["binary", "one_vs_all", "softmax"] | None, Option()] = None,
    feature: Annotated[list[str] | None, Option(help="A predictor. Repeatable.")] = None,
    exclude: Annotated[list[str] | None, Option(help="A column to leave out. Repeatable.")] = None,
    categorical: Annotated[
        list[str] | None, Option(help="A column of numbers that are categories. Repeatable.")
    ] = None,
    accept: Annotated[
        list[str] | None, Option(help="A column whose values are taken as they are. Repeatable.")
    ] = None,
    l2: Annotated[str | None, Option("--lambda", help="The penalty, or `auto`.")] = None,
    l1_ratio: Annotated[float | None, Option(help="The penalty's share that is a lasso.")] = None,
    max_inputs: Annotated[int | None, Option(help="Let the lasso keep at most so many.")] = None,
    missing: Annotated[Literal["drop", "impute", "multiple"] | None, Option()] = None,
    patient: Patient = None,
    counts: Counts = None,
    weights: Weights = None,
    prevalence: Prevalence = None,
    follow_up: FollowUp = None,
    validate_by: Annotated[
        str | None, Option(metavar="COLUMN", help="Leave out each site, or test each year.")
    ] = None,
    validation: Annotated[
        Literal["auto", "bootstrap", "cross_validation", "none"] | None, Option()
    ] = None,
    threshold: Threshold = None,
    subgroups: Subgroups = None,
    promote: Annotated[bool | None, Option(help="By default, only a first version.")] = None,
    options: Options = None,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Train a new version of a model on FILE."""
    chosen = arguments.merged_options(
        options,
        target=target,
        name=name,
        positive=positive[0] if positive and len(positive) == 1 else positive,
        kind=kind,
        features=feature,
        exclude=exclude,
        categorical=categorical,
        accept=accept,
        l1_ratio=l1_ratio,
        max_inputs=max_inputs,
        missing=missing,
        validate_by=validate_by,
        validation=validation,
        threshold=threshold,
        subgroups=subgroups,
        promote=promote,
        **arguments.design(patient, counts, weights, prevalence, follow_up),
        **{"lambda": None if l2 is None else arguments.number_or_text(l2)},
    )
    with _client(url, key) as client, progress_bar("sending") as progress:
        model = client.train(file, progress=progress, **chosen)
    _show(model, views.model, as_json=as_json)


@app.command()
def predict(
    patient: Annotated[
        list[str],
        Argument(metavar="NAME=VALUE... | FILE", help="One patient's inputs, or a table of many."),
    ],
    model: Model = "default",
    version: Version = None,
    threshold: Threshold = None,
    explain: Annotated[bool, Option("--explain", help="Show what drives the risk.")] = False,
    output: Annotated[
        Path | None, Option("--output", "-o", dir_okay=False, help="Where a scored FILE goes.")
    ] = None,
    options: Options = None,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Give one patient's risk, or score every row of a file."""
    file = Path(patient[0])
    if len(patient) == 1 and ("=" not in patient[0] or file.exists()):
        if not file.exists():
            raise typer.BadParameter("there is no such file, and it is no NAME=VALUE")
        if explain:
            raise typer.BadParameter("it is for one patient", param_hint="--explain")
        if output is None and (as_json or sys.stdout.isatty()):
            raise typer.BadParameter("say where the scored file goes", param_hint="--output")
        chosen = arguments.merged_options(options, version=version, threshold=threshold)
        with _client(url, key) as client:
            return _score_file(client, model, file, output, chosen, as_json=as_json)
    if output or options:
        raise typer.BadParameter("--output and --options are for a FILE")
    with _client(url, key) as client:
        schema = client.schema(model, version)
        features = arguments.features(patient, schema)
        answer = client.predict(
            model, features, version=schema["x-version"], threshold=threshold, explain=explain
        )
    return _show(answer, views.prediction, as_json=as_json)


@app.command()
def evaluate(
    file: Table,
    model: Model = "default",
    version: Version = None,
    subgroups: Subgroups = None,
    patient: Patient = None,
    counts: Counts = None,
    weights: Weights = None,
    prevalence: Prevalence = None,
    follow_up: FollowUp = None,
    options: Options = None,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Measure a model on FILE, whose outcomes are known."""
    design = arguments.design(patient, counts, weights, prevalence, follow_up)
    chosen = arguments.merged_options(options, version=version, subgroups=subgroups, **design)
    with _client(url, key) as client, progress_bar("evaluating"):
        found = client.evaluate(model, file, **chosen)
    _show(found, evidence_views.evaluation, as_json=as_json)


@app.command()
def compare(
    file: Table,
    models: Annotated[list[str], Argument(metavar="NAME[:VERSION]...", help="Two or more.")],
    patient: Patient = None,
    counts: Counts = None,
    weights: Weights = None,
    prevalence: Prevalence = None,
    follow_up: FollowUp = None,
    options: Options = None,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Hold each later model against the first, on the same patients of FILE."""
    design = arguments.design(patient, counts, weights, prevalence, follow_up)
    chosen, versions = arguments.merged_options(options, **design), map(arguments.version, models)
    with _client(url, key) as client, progress_bar("comparing"):
        found = client.compare(versions, file, **chosen)
    _show(found, evidence_views.comparison, as_json=as_json)


@app.command()
def points(
    model: Model = "default",
    version: Version = None,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Show a model as a bedside score."""
    with _client(url, key) as client:
        found = client.points(model, version)
    _show(found, evidence_views.points, as_json=as_json)


@app.command()
def models(
    name: Annotated[str | None, Argument(help="List this model's versions.")] = None,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """List the models, or the versions of one."""
    with _client(url, key) as client:
        found = client.models() if name is None else client.versions(name)
    if as_json:
        return _print_json({"models" if name is None else "versions": found})
    return views.versions(found)


@app.command()
def promote(
    name: str,
    version: Annotated[int, Argument(min=1)],
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Make a version the live one. This is also how to roll back."""
    with _client(url, key) as client:
        model = client.promote(name, version)
    _show(model, lambda live: say(f"{live.name} version {live.version} is live."), as_json=as_json)


def _client(url: str | None, key: str | None) -> Client:
    from service.client import Client

    return Client(url, key)


def _score_file(
    client: Client,
    model: str,
    file: Path,
    output: Path | None,
    options: dict[str, Any],
    *,
    as_json: bool,
) -> None:
    with progress_bar("scoring"):
        scored = client.predict_file(model, file, output or sys.stdout.buffer, **options)
    if as_json:
        _print_json(asdict(scored))
    else:
        views.scored_file(scored)
    if scored.rows_refused:
        raise typer.Exit(Exit.ROWS_REFUSED)


def _show[T](reply: T, view: Callable[[T], None], *, as_json: bool) -> None:
    if as_json:
        _print_json(reply)
    else:
        view(reply)


def _print_json(reply: object) -> None:
    from pydantic_core import to_json

    print(to_json(reply, indent=2, ensure_ascii=True).decode())
