import gzip
import json
import struct

import numpy as np
import pytest
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from service.demo import PATIENT
from tests.harness import ADMIN_KEY

KEY = {"Authorization": f"Bearer {ADMIN_KEY}"}  # tritonclient adds to the dict that it is given

INFER = "/v2/models/heart/infer"
JSON_LENGTH = "Inference-Header-Content-Length"
DATATYPES = {str: "BYTES", bool: "BOOL", int: "FP64", float: "FP64"}


@pytest.fixture
def client(server):
    with triton.InferenceServerClient(f"127.0.0.1:{server.port}") as opened:
        yield opened


def heart_columns(rows):
    rng = np.random.default_rng(rows)
    return {name: [value] * rows for name, value in PATIENT.items()} | {
        "age": rng.integers(35, 75, rows).tolist(),
        "st_depression": rng.uniform(0, 4, rows).tolist(),
        "sex": rng.choice(["male", "female"], rows).tolist(),
        "high_sugar": (rng.random(rows) < 0.5).tolist(),
    }


def triton_inputs(columns, binary=True, shape=(-1,)):
    inputs = []
    for name, cells in columns.items():
        array = np.array(cells, dtype=object if isinstance(cells[0], str) else None).reshape(shape)
        tensor = triton.InferInput(name, list(array.shape), np_to_triton_dtype(array.dtype))
        inputs.append(tensor.set_data_from_numpy(array, binary_data=binary))
    return inputs


def tensors(rows=1, **changes):
    """JSON tensors, with `age={...}` laid over the tensor of that name."""
    return [
        {"name": name, "shape": [rows], "datatype": DATATYPES[type(cells[0])], "data": cells}
        | changes.get(name, {})
        for name, cells in heart_columns(rows).items()
    ]


def batch(api, model, columns):
    reply = api.post("/predict/batch", json={"model": model, "columns": columns})
    return reply.raise_for_status().json()


def refusal(reply, status=422):
    assert (reply.status_code, list(reply.json())) == (status, ["error"])
    return reply.json()["error"]


def test_tritonclient_with_its_defaults_agrees_with_predict(api, client):
    inputs = triton_inputs({name: [value] for name, value in PATIENT.items()})
    result = client.infer("heart", inputs, headers=dict(KEY))
    plain = api.post("/predict", json={"model": "heart", "features": PATIENT}).json()
    assert result.as_numpy("probability") == pytest.approx([plain["probability"]], rel=1e-14)
    assert result.as_numpy("label").tolist() == [plain["label"]]


@pytest.mark.parametrize(
    ("rows", "binary", "shape", "packing"),
    [
        (3, False, (-1, 1), None),
        (200, True, (-1, 1), None),
        (200, False, (-1,), None),
        (200, True, (-1,), "gzip"),
        (200, False, (-1,), "deflate"),
        (12_000, True, (-1,), None),  # past 1 MiB, so in a worker
    ],
)
def test_every_form_agrees_with_a_batch(api, client, rows, binary, shape, packing):
    columns = heart_columns(rows)
    inputs = triton_inputs(dict(reversed(columns.items())), binary, shape)
    result = client.infer("heart", inputs, headers=dict(KEY), request_compression_algorithm=packing)
    expected = batch(api, "heart", columns)
    assert result.as_numpy("probability").tolist() == expected["probability"]
    assert result.as_numpy("label").tolist() == expected["label"]
    record = api.get(f"/predictions/{result.get_response()['parameters']['prediction_id']}").json()
    assert record["probability"] == expected["probability"]


@pytest.mark.parametrize("dtype", [f"{k}{n}" for k in "iu" for n in "1248"] + ["f2", "f4", "f8"])
def test_every_numeric_datatype(api, client, dtype):
    columns = heart_columns(4)
    narrow = {name: np.array(columns[name], dtype) for name in ("age", "high_sugar")}
    result = client.infer("heart", triton_inputs(columns | narrow), headers=dict(KEY))
    assert result.as_numpy("probability").tolist() == batch(api, "heart", columns)["probability"]


@pytest.mark.parametrize("binary", [True, False])
def test_several_classes_missing_values_and_narrow_floats(api, client, graded, binary):
    sent = {
        "dose": np.array([2.3, 9.1, 99.9, np.nan], np.float32),
        "size": np.array([0.1, 0.7, 0.1, 0.7], np.float32),
        "ward": ["süd", "north", "", "süd"],
    }
    meant = {
        "dose": [2.3, 9.1, 99.9, None],
        "size": [0.1, 0.7, 0.1, 0.7],
        "ward": ["süd", "north", None, "süd"],
    }
    outputs = [triton.InferRequestedOutput(name, binary) for name in ("label", "probabilities")]
    result = client.infer(graded, triton_inputs(sent, binary), outputs=outputs, headers=dict(KEY))
    expected, parameters = batch(api, graded, meant), result.get_response()["parameters"]
    labels = [text.decode() if binary else text for text in result.as_numpy("label")]
    assert labels == expected["label"]
    by_class = zip(
        json.loads(parameters["classes"]), result.as_numpy("probabilities").T, strict=True
    )
    assert {name: risks.tolist() for name, risks in by_class} == expected["probabilities"]
    assert result.as_numpy("probability") is None
    assert json.loads(parameters["imputed"]) == {"dose": [2, 3], "ward": [2]}
    assert json.loads(parameters["warnings"]) == expected["warnings"] != []


def test_metadata_and_health(api, client):
    assert client.is_server_live(KEY)
    assert client.is_model_ready("heart", "1", KEY)
    assert not client.is_model_ready("heart", "99", KEY)
    assert api.get("/v2/health/ready").json() == {"live": True, "ready": True}
    assert client.get_server_metadata(KEY)["extensions"] == ["binary_tensor_data"]
    metadata = client.get_model_metadata("heart", headers=dict(KEY))
    assert "1" in metadata["versions"]
    assert metadata["inputs"] == [
        {"name": name, "datatype": DATATYPES[type(value)], "shape": [-1]}
        for name, value in PATIENT.items()
    ]
    assert [output["name"] for output in metadata["outputs"]] == ["probability", "label"]


def test_id_version_threshold_and_nested_data(api):
    ages = {"shape": [200, 1], "data": [[age] for age in heart_columns(200)["age"]]}
    body = {"id": "a", "parameters": {"threshold": 1e-9}, "inputs": tensors(200, age=ages)}
    reply = api.post("/v2/models/heart/versions/1/infer", json=body).json()
    assert (reply["id"], reply["model_name"], reply["model_version"]) == ("a", "heart", "1")
    assert reply["outputs"][0]["data"] == batch(api, "heart", heart_columns(200))["probability"]
    assert reply["outputs"][1]["data"] == [1] * 200
    assert 'route="/v2/models/{name}/versions/{version}/infer"' in api.get("/metrics").text


def test_errors_take_the_protocols_form(api, server, client):
    with server.client(None) as stranger:
        for path in ("/v2", "/v2/health/live", "/v2/health/ready", "/v2/models/heart"):
            assert "Authorization" in refusal(stranger.get(path), 401)
        assert "Authorization" in refusal(stranger.post(INFER), 401)
    for path in ("nothing", "models/absent", "models/heart/versions/x", "models/heart?version=99"):
        refusal(api.get(f"/v2/{path}"), 404)
    refusal(api.post("/v2/models/heart/versions/0/infer", json={"inputs": tensors()}), 404)
    refusal(api.get(INFER), 405)
    inputs = triton_inputs(heart_columns(2) | {"age": [60, 630]})
    with pytest.raises(InferenceServerException, match=r"`age` is out of range.*index 1"):
        client.infer("heart", inputs, headers=dict(KEY))


@pytest.mark.parametrize("rows", [2, 200])  # small bodies and large ones have different parsers
@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda n: {"shape": [n + 1]}, "shape calls for"),
        (lambda n: {"shape": [1, n]}, "[n] or [n, 1]"),
        (lambda n: {"shape": [2**60]}, "at most"),
        (lambda n: {"shape": [-1]}, "shape"),
        (lambda n: {"shape": [n - 1], "data": [60] * (n - 1)}, "as many values"),
        (lambda n: {"shape": [n, 1], "data": [[60] * n]}, "inner list"),
        (lambda n: {"data": [[60] * n]}, "not FP64"),
        (lambda n: {"data": ["Zelda"] * n}, "not FP64"),
        (lambda n: {"data": [10**400] * n}, "age"),
        (lambda n: {"data": [None] * n}, "`age` is missing"),
        (lambda n: {"data": None}, "either `data`"),
        (lambda n: {"datatype": "INT32", "data": [60.5] * n}, "not INT32"),
        (lambda n: {"datatype": "BYTES"}, "not BYTES"),
        (lambda n: {"datatype": "BOOL", "data": [True] * n}, "must be a number"),
        (lambda n: {"datatype": "Zelda"}, "datatype"),
        (lambda n: {"name": "aeg"}, "`age` is missing"),
        (lambda n: {"name": "Zelda Marker"}, "no such input"),
    ],
)
def test_malformed_json_tensors(api, rows, change, words):
    message = refusal(api.post(INFER, json={"inputs": tensors(rows, age=change(rows))}))
    assert words in message
    assert "Zelda" not in message


def test_malformed_requests(api):
    def post(**fields):
        return refusal(api.post(INFER, json={"inputs": tensors()} | fields))

    assert "twice" in post(inputs=tensors() + tensors()[:1])
    assert "`probability`" in post(outputs=[{"name": "risk"}])
    assert "classification" in post(
        outputs=[{"name": "label", "parameters": {"classification": 2}}]
    )
    assert "threshold" in post(parameters={"threshold": 2})
    assert "at least one row" in post(inputs=[t | {"shape": [0], "data": []} for t in tensors()])
    for body in (b"", b"[]", b"\xff{", b"[" * 5000):
        refusal(api.post(INFER, content=body))


@pytest.mark.parametrize(
    ("name", "datatype", "data", "extra", "length", "words"),
    [
        ("age", "FP64", bytes(4), b"", None, "call for 8"),
        ("age", "FP64", bytes(8), b"!", None, "add up"),
        ("age", "FP64", bytes(8), b"", "-1", "must be the length"),
        ("age", "FP64", bytes(8), b"", "99999", "must be the length"),
        ("age", "FP64", bytes(8), b"", "10", "JSON"),
        ("age", "FP64", struct.pack("<d", np.inf), b"", None, "must be a number"),
        ("vessels", "BOOL", b"\1", b"", None, "must be a number"),
        ("high_sugar", "BOOL", b"\2", b"", None, "not BOOL"),
        ("sex", "BYTES", b"\5\0\0\0male", b"", None, "UTF-8"),
        ("sex", "BYTES", b"\1\0\0\0\xff", b"", None, "UTF-8"),
    ],
)
def test_malformed_binary_tensors(api, name, datatype, data, extra, length, words):
    change = {"datatype": datatype, "data": None, "parameters": {"binary_data_size": len(data)}}
    text = json.dumps({"inputs": tensors(**{name: change})}).encode()
    headers = {JSON_LENGTH: length or str(len(text))}
    assert words in refusal(api.post(INFER, content=text + data + extra, headers=headers))


def test_bodies_are_bounded_packed_or_not(launch):
    api = launch("--demo", max_upload_bytes=2_000_000).api

    def post(body, encoding):
        return api.post(INFER, content=body, headers={"Content-Encoding": encoding})

    assert "2,000,000" in refusal(post(bytes(2_000_001), "identity"), 413)
    assert "Unpacked" in refusal(post(gzip.compress(bytes(2_000_001)), "gzip"), 413)
    assert "whole" in refusal(post(gzip.compress(b"{}")[:-3], "gzip"))
    assert "whole" in refusal(post(b"{}", "deflate"))
    assert "gzip" in refusal(post(b"{}", "br"), 415)


def test_the_documented_example_and_errors_are_true(api):
    operation = api.get("/openapi.json").json()["paths"]["/v2/models/{name}/infer"]["post"]
    example = operation["requestBody"]["content"]["application/json"]["example"]
    assert api.post(INFER, json=example).status_code == 200
    assert list(operation["responses"]["4XX"]["content"]) == ["application/json"]
