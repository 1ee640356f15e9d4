"""Commands for the operator. They work on the data folder or database itself, and need no key."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from service.store.database import Database

app = typer.Typer()
keys_app = typer.Typer(help="Create, list and revoke API keys.", no_args_is_help=True)
app.add_typer(keys_app, name="keys")

PemFile = Annotated[Path | None, typer.Option(exists=True, dir_okay=False, help="A PEM file.")]


@app.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8000,
    workers: Annotated[int, typer.Option(min=1, help="Web processes.")] = 1,
    demo: Annotated[
        bool, typer.Option("--demo", help="Train the model `heart` if absent.")
    ] = False,
    tls_cert: PemFile = None,
    tls_key: PemFile = None,
    root_path: Annotated[str | None, typer.Option(help="A prefix, such as /risk.")] = None,
) -> None:
    """Run the service."""
    from service import server

    server.serve(
        host, port, workers, with_demo=demo, tls_cert=tls_cert, tls_key=tls_key, root_path=root_path
    )


@app.command()
def worker(
    concurrency: Annotated[
        int | None, typer.Option(min=1, help="Jobs at once. By default two, or one if large.")
    ] = None,
) -> None:
    """Run training jobs from RISKSERVE_BROKER_URL."""
    from service.jobs.dispatch import celery_queue
    from service.settings import load_settings
    from service.store.database import Database

    queue = celery_queue(settings := load_settings(), Database(settings))
    _database().close()
    queue.work(concurrency)


@app.command()
def backup(file: Path) -> None:
    """Copy the database to a new FILE. The service may be running."""
    from service.store.backup import back_up

    back_up(_database(upgrade=False), file)
    print(f"Wrote {file}")


@app.command()
def restore(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)],
    replace: Annotated[
        bool, typer.Option("--replace", help="Move the present database aside.")
    ] = False,
) -> None:
    """Make FILE the data folder's database."""
    from service.settings import load_settings
    from service.store import backup
    from service.store.database import Database

    if aside := backup.restore(Database(load_settings()), file, replace=replace):
        print(f"What was left of the earlier database is in {aside}. It needs its -wal file.")
    print(f"Restored {_database().file}")


@keys_app.command("create")
def create_key(
    role: Annotated[Literal["predict", "train", "admin"], typer.Option()],
    name: Annotated[str, typer.Option(help="Who or what will hold it.")] = "",
) -> None:
    """Print a new key. It cannot be shown again."""
    from model_core.model.parsing import parse_object
    from service.actions import keys
    from service.schemas.admin import KeyRequest

    request = parse_object(KeyRequest, {"role": role, "name": name})
    print(keys.create_key(_database(), request, keys.OPERATOR).key)


@keys_app.command("list")
def list_keys() -> None:
    """Show each key's id, role, state and name."""
    from service.actions import keys

    for key in keys.list_keys(_database()):
        state = "revoked" if key.revoked_at else "active"
        print(f"{key.id}  {key.role:7}  {state:7}  {key.created_at:%Y-%m-%d}  {key.name}")


@keys_app.command("revoke")
def revoke_key(key_id: str) -> None:
    """Stop a key from working, within a second."""
    from service.actions import keys

    keys.revoke_key(_database(), key_id, keys.OPERATOR)


@keys_app.command("reset-admin")
def reset_admin_key() -> None:
    """Revoke the key in admin.key, and write a new one there."""
    from service.actions import keys

    print(f"The new admin key is in {keys.write_admin_key(_database(), replace=True)}")


def _database(*, upgrade: bool = True) -> Database:
    from service.errors import NotFound
    from service.settings import load_settings
    from service.store.database import Database
    from service.store.migrate import migrate

    database = Database(load_settings())
    if database.file and not database.file.exists():
        message = f"There is no database in {database.folder}. Set RISKSERVE_DATA_DIR."
        raise NotFound("no_database", message)
    if upgrade:
        migrate(database)
    return database
