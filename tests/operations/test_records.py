"""Who may read a prediction's record, and how it is corrected and erased."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from riskserve import Client
from service import demo
from tests.calls import ok
from tests.harness import ADMIN_KEY, eventually
from tests.operations.sites import predict


@pytest.fixture(scope="module")
def site(new_site, set_up):
    with new_site(set_up, "--demo", store_inputs=True) as running:
        yield running


@pytest.fixture(scope="module")
def holder(site):
    def with_new_key(role):
        key = ok(site.api.post("/keys", json={"role": role}), 201)
        return site.enter_context(site.server.client(key["key"])), key["id"]

    return with_new_key


def patient(mark):
    return demo.PATIENT | {"cholesterol": mark}


def together(api, marks):
    """The ids of predictions that were sent at once, some of which share an entry."""

    def attempt():
        with ThreadPoolExecutor(len(marks)) as pool:
            replies = pool.map(lambda mark: predict(api, features=patient(mark)), marks)
            ids = [ok(reply)["id"] for reply in replies]
        return len({identity[:32] for identity in ids}) < len(ids) and ids

    return eventually(attempt)


def score_batch(api, marks):
    columns = {name: [value] * len(marks) for name, value in demo.PATIENT.items()}
    body = {"model": "heart", "columns": columns | {"cholesterol": marks}}
    return ok(api.post("/predict/batch", json=body))


def attach(api, identity, outcome, **more):
    return api.post("/outcomes", json={"outcomes": [{"id": identity, "outcome": outcome, **more}]})


def on_disk(site):
    return b"".join(file.read_bytes() for file in site.server.data_dir.glob("riskserve.db*"))


def audited(site, action):
    return [e for e in ok(site.api.get("/audit"))["entries"] if e["action"] == action]


def test_an_id_tells_nothing_of_its_neighbours(site):
    ids = together(site.api, list(range(200, 230)))
    shared = max(ids, key=lambda one: sum(other[:32] == one[:32] for other in ids))
    guesses = {
        start + digit for start in (shared[:-1], shared[:32]) for digit in "0123456789abcdef"
    }
    for guess in guesses - {shared} | {shared[:32]}:
        assert site.api.get(f"/predictions/{guess}").status_code == 404
        assert attach(site.api, guess, 1).status_code == 422
    records = [ok(site.api.get(f"/predictions/{identity}")) for identity in ids]
    assert [record["inputs"]["cholesterol"] for record in records] == list(range(200, 230))


def test_inputs_are_shown_to_their_sender_and_to_higher_roles(site, holder):
    (sender, _), (other, _), (trainer, _) = map(holder, ("predict", "predict", "train"))
    for answer in (ok(predict(sender)), score_batch(sender, [250])):
        path = f"/predictions/{answer['id']}"
        assert all(ok(reader.get(path))["inputs"] for reader in (sender, trainer, site.api))
        record = ok(other.get(path))
        assert (record["inputs"], record["probability"]) == (None, answer["probability"])


def test_a_corrected_outcome_keeps_who_when_and_from_what(site, holder):
    (first, first_id), (second, second_id) = holder("predict"), holder("predict")
    identity = score_batch(first, [250, 260])["id"]
    for client, outcome in ((first, 1), (second, 1), (second, 0), (first, 1)):
        ok(attach(client, identity, outcome, index=1))
    record = ok(first.get(f"/predictions/{identity}"))
    history = record["outcome_history"]
    assert record["outcome"] == [None, 1]
    assert [(h["index"], h["previous"], h["outcome"], h["key_id"]) for h in history] == [
        (1, None, 1, first_id),
        (1, 1, 0, second_id),
        (1, 0, 1, first_id),
    ]
    assert history[0]["recorded_at"] < history[1]["recorded_at"] < history[2]["recorded_at"]
    assert [e["key_id"] for e in audited(site, "correct_outcomes")] == [first_id, second_id]


def test_pages_hold_every_row_once(site):
    marks = [200 + row / 1000 for row in range(105_000)]
    answer = score_batch(site.api, marks)
    path, rows = f"/predictions/{answer['id']}", (0, 9_999, 10_000, 104_999)
    for row in rows:
        ok(attach(site.api, answer["id"], 1, index=row))

    page = ok(site.api.get(path, params={"offset": 9_998, "limit": 4}))
    assert (page["rows"], page["offset"], page["next_offset"]) == (105_000, 9_998, 10_002)
    assert page["outcome"] == [None, 1, 1, None]
    assert page["inputs"]["cholesterol"] == marks[9_998:10_002]
    assert site.api.get(path, params={"offset": 105_000}).status_code == 422
    with Client(site.server.url, ADMIN_KEY) as client:
        whole = client.prediction(answer["id"])
    assert (whole.probability, whole.label) == (answer["probability"], answer["label"])
    assert whole.inputs["cholesterol"] == marks
    assert tuple(row for row, outcome in enumerate(whole.outcome) if outcome) == rows


def test_erasing_one_prediction_spares_those_stored_with_it(site, set_up):
    marks = [300 + row + 0.271828 for row in range(30)]
    ids = together(site.api, marks)
    at = max(range(30), key=lambda i: sum(other[:32] == ids[i][:32] for other in ids))
    path, monitoring = f"/predictions/{ids[at]}", "/models/heart/monitoring"
    ok(attach(site.api, ids[at], 1))
    before, copies = ok(site.api.get(monitoring)), on_disk(site).count(b"%r" % marks[at])

    assert site.api.delete(path).status_code == 204

    assert set_up == "cluster" or on_disk(site).count(b"%r" % marks[at]) < copies
    assert site.api.get(path).status_code == site.api.delete(path).status_code == 404
    assert attach(site.api, ids[at], 1).status_code == 422
    after = ok(site.api.get(monitoring))
    assert [before[name] - after[name] for name in ("predictions", "outcomes")] == [1, 1]
    for identity, mark in zip(ids, marks, strict=True):
        if identity != ids[at]:
            assert ok(site.api.get(f"/predictions/{identity}"))["inputs"]["cholesterol"] == mark
    assert audited(site, "erase")[0]["detail"]["id"] == ids[at]


def test_erasing_a_row_and_then_its_batch(site, set_up):
    identity = score_batch(site.api, [250.161803] * 12_000 + [271.314159])["id"]
    path = f"/predictions/{identity}"
    ok(attach(site.api, identity, 1, index=12_000))
    with Client(site.server.url, ADMIN_KEY) as client:
        client.erase_prediction(identity, index=12_000)
        page = ok(site.api.get(path, params={"offset": 11_999}))
        assert (page["inputs"]["cholesterol"], page["outcome"]) == ([250.161803, None], [None] * 2)
        assert (page["probability"][1], b"271.314159" in on_disk(site)) == (None, False)
        assert set_up == "cluster" or b"250.161803" in on_disk(site)
        client.erase_prediction(identity)
    assert (site.api.get(path).status_code, b"250.161803" in on_disk(site)) == (404, False)


def test_what_a_reader_keeps_in_the_log_is_erased_when_it_leaves(new_site):
    with new_site("sqlite", "--demo", store_inputs=True) as site:
        identity = ok(predict(site.api, features=patient(222.577215)))["id"]
        with closing(sqlite3.connect(site.server.data_dir / "riskserve.db")) as reader:
            reader.executescript("BEGIN; SELECT * FROM predictions")
            assert site.api.delete(f"/predictions/{identity}").status_code == 204
            ok(predict(site.api))
        eventually(lambda: b"222.577215" not in on_disk(site))


def test_retention_and_deletion_leave_nothing_readable_and_are_audited(new_site):
    with new_site("sqlite", "--demo", store_inputs=True) as site:
        score_batch(site.api, [233.141421] * 25_000)
        ok(predict(site.api, features=patient(233.141421)))
        site.server.kill()
        site.server.env["RISKSERVE_RETENTION_DAYS"] = "1e-9"
        site.server.start()
        eventually(lambda: b"233.141421" not in on_disk(site), 10)
        [entry] = audited(site, "expire")
        assert (entry["key_id"], entry["detail"]["predictions"]) == ("retention", 25_001)

        assert b"fluoroscopy" in on_disk(site)
        assert site.api.delete("/models/heart").status_code == 204
        assert b"fluoroscopy" not in on_disk(site)
