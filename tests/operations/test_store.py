import json
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from sqlalchemy import MetaData, text

from service.actions.records import record_json
from service.errors import Unavailable
from service.jobs.failures import MAX_ATTEMPTS, take_back
from service.settings import Settings
from service.store import jobs, monitoring, outcomes, predictions
from service.store.database import Database, insert_tuples
from service.store.keys import Key
from service.store.migrate import migrate
from service.store.schema import REVISION, SECONDS_PER_DAY, metadata
from service.store.uploads import Uploads


@pytest.fixture
def empty(set_up, request, tmp_path):
    url = request.getfixturevalue("postgres").new_database() if set_up == "cluster" else None
    database = Database(Settings(data_dir=tmp_path / "data", database_url=url))
    yield database
    database.close()


@pytest.fixture
def database(empty):
    migrate(empty)
    return empty


def queue_job(database, job_id="job"):
    database.write(jobs.insert, jobs.Job(job_id, "model", "key", {"bytes": 1}, 0, 0))


def entry_at(moment):
    identity = predictions.new_id(moment)
    day = predictions.day_of(moment)
    return predictions.Entry(
        identity, moment, day, "key", "model", 1, 1, False, 0.5, "[0,1]", bytes(8), b"\0", None
    )


def test_migrations_build_the_declared_schema(database):
    with database.reading() as connection:
        context = MigrationContext.configure(connection)
        assert context.get_current_revision() == REVISION
        assert compare_metadata(context, metadata) == []


def test_a_newer_database_is_refused(database):
    with database.writing() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(Unavailable, match="newer riskserve"):
        migrate(database)


def test_only_one_of_many_workers_claims_a_job(database):
    queue_job(database)
    with ThreadPoolExecutor(8) as pool:
        claims = pool.map(lambda owner: database.write(jobs.claim, "job", owner), "abcdefgh")
    assert [job.attempts for job in claims if job] == [1]


def test_a_worker_that_lost_its_job_cannot_finish_it(database):
    queue_job(database)
    first = database.write(jobs.claim, "job", "first")
    database.write(take_back, "job", "first")
    second = database.write(jobs.claim, "job", "second")
    assert not database.write(jobs.finish, first, "succeeded")
    assert database.write(jobs.finish, second, "succeeded")
    assert not database.write(jobs.finish, second, "failed")
    assert database.read(jobs.get, "job").request is None


def test_shutdowns_do_not_use_up_a_jobs_attempts(database):
    queue_job(database)
    for _ in range(MAX_ATTEMPTS + 1):
        database.write(jobs.claim, "job", "owner")
        database.write(take_back, "job", "owner", blame=False)
    job = database.read(jobs.get, "job")
    assert (job.status, job.attempts) == ("queued", 0)


def test_an_upload_of_many_chunks_reaches_the_worker_whole(database):
    content = bytes(range(251)) * 40_000
    uploads = Uploads(database)
    with uploads.new() as upload:
        upload.path.write_bytes(content)
        database.write(uploads.copy_for_other_machines, upload)
        with uploads.of_job(upload.id) as path:
            assert path.read_bytes() == content
    assert not path.exists()


def test_retention_deletes_old_predictions_with_their_outcomes(database):
    now = time.time()
    old = [entry_at(now - 3 * SECONDS_PER_DAY + second) for second in range(2500)]
    new = entry_at(now)
    predictions.append(database, [*old, new])
    outcome = (0, 1, now, "model", 1, 0, 0.5, True, "key")
    database.write(outcomes.save, [outcomes.Row(entry.id, *outcome) for entry in (old[-1], new)])

    while database.write(predictions.delete_some_before, now - SECONDS_PER_DAY):
        pass

    assert database.read(predictions.get_many, [e.id for e in (*old, new)]) == {new.id: new}
    kept = database.read(outcomes.of_entries, [old[-1].id, new.id], range(1))
    assert kept == {(new.id, 0): ((1, "key", now), [])}


def test_a_large_batch_of_revision_0001_keeps_every_row_and_outcome(empty):
    empty.folder.mkdir()
    if empty.file:
        empty.file.touch()
    rows, identity = 25_000, "0" * 32
    risks = np.linspace(0, 1, rows)
    risks[12_345] = np.nan
    inputs = {f"x{i}": list(range(i, i + rows)) for i in range(30)}
    batch = (identity, 0.0, 0, "key", "m", 1, rows - 1, True, 0.5, "[0,1]", risks.tobytes())
    with empty.writing() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "service.store:migrations")
        command.upgrade(config, "0001")
        old = MetaData()
        old.reflect(connection)
        insert_tuples(
            connection, old.tables["predictions"], [(*batch, bytes(rows), json.dumps(inputs))]
        )
        known = [(identity, row, 1, 0.0, "m", 1, 0, 0.5, True) for row in (0, 6_666, 24_999)]
        insert_tuples(connection, old.tables["outcomes"], known)

    migrate(empty)

    record = json.loads(record_json(empty, identity, Key("key", "", "predict", b"", 0), 0, rows))
    assert np.array_equal(np.array(record["probability"], float), risks, equal_nan=True)
    assert record["inputs"] == inputs
    assert [row for row, outcome in enumerate(record["outcome"]) if outcome] == [0, 6_666, 24_999]
    assert empty.read(monitoring.volume_by_day, monitoring.Window("m", 1, 0, 0)) == {0: rows - 1}
