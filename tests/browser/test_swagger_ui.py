import json

import pytest

from service import demo
from tests.harness import ADMIN_KEY


@pytest.fixture
def try_out(page, console_errors):
    """Authorize; then open an operation by its id, ready to execute."""
    page.goto("/docs")
    page.get_by_role("button", name="Authorize", exact=True).click()
    page.locator(".modal-ux input").fill(ADMIN_KEY)
    page.get_by_role("button", name="Apply credentials").click()
    page.get_by_role("button", name="Close").last.click()

    def open_operation(operation_id):
        operation = page.locator(f".opblock[id$='-{operation_id}']")
        operation.locator(".opblock-summary-control").click()
        operation.get_by_role("button", name="Try it out").click()
        return operation

    yield open_operation
    assert console_errors == []


def execute(operation):
    operation.get_by_role("button", name="Execute").click()
    reply = operation.locator(".live-responses-table tbody")
    body = json.loads(reply.locator(".highlight-code pre").inner_text())
    return int(reply.locator(".response-col_status").inner_text()), body


def test_predict_with_the_prefilled_example(try_out, api):
    status, answer = execute(try_out("predict"))
    expected = api.post("/predict", json={"model": "heart", "features": demo.PATIENT}).json()
    assert (status, answer["probability"]) == (200, pytest.approx(expected["probability"]))


def test_train_with_the_prefilled_rows(try_out):
    status, model = execute(try_out("train"))
    assert (status, model["data"]["rows_used"]) == (201, 12)


def test_train_with_the_file_form(try_out):
    operation = try_out("train")
    operation.get_by_label("Request content type").select_option("multipart/form-data")
    operation.locator("input[type=file]").set_input_files(demo.TABLE)
    status, model = execute(operation)
    assert (status, model["data"]["rows_used"]) == (201, 297)


@pytest.mark.parametrize("typed", ["2,3", "[2, 3]", '["2", "3"]'])
def test_a_list_typed_into_positive(try_out, typed):
    operation = try_out("train")
    operation.get_by_label("Request content type").select_option("multipart/form-data")
    table = "x,disease\n" + "".join(f"{i % 7},{i % 3 + 1}\n" for i in range(60))
    file = {"name": "grades.csv", "mimeType": "text/csv", "buffer": table.encode()}
    operation.locator("input[type=file]").set_input_files(file)
    operation.locator("tr[data-property-name=positive] input[type=text]").fill(typed)
    operation.locator("tr[data-property-name=target] input[type=text]").click()
    status, model = execute(operation)
    assert (status, model["data"]["events"]) == (201, 40)


def test_the_import_example_does_not_become_the_default_model(try_out):
    status, model = execute(try_out("import_model"))
    assert (status, model["name"]) == (201, "imported")
