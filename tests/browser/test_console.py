import csv
import io
import re
from pathlib import Path

import numpy as np
from playwright.sync_api import expect

from service import demo
from tests.harness import ADMIN_KEY

GLUCOSE = "<b>glucose</b>"
WARD = "<img src=x onerror=alert(1)>"
WARDS = ["<i>east</i>", "<script>alert(1)</script>"]
OUTCOME = "<u>state</u>"


def clinic_file(rows=240):
    """Semicolons, decimal commas, a 999 for "not measured", and markup wherever text can go."""
    random = np.random.default_rng(0)
    glucose, ward = random.normal(6, 1, rows), random.integers(2, size=rows)
    ill = random.random(rows) < 1 / (1 + np.exp(6.5 - glucose - ward))
    lines = [f"patient_id;{GLUCOSE};{WARD};grade;{OUTCOME}"]
    for i in range(rows):
        value = "999" if i % 40 == 0 else f"{glucose[i]:.1f}".replace(".", ",")
        state = "<em>ill</em>" if ill[i] else "well"
        lines.append(f"{1000 + i};{value};{WARDS[ward[i]]};{i % 3 + 1};{state}")
    return as_file("\n".join(lines).encode())


def as_file(content):
    return {"name": "export.csv", "mimeType": "text/csv", "buffer": content}


def sign_in(page, address="", key=ADMIN_KEY):
    page.goto(f"/#/{address}")
    expect(page.get_by_label("Key")).to_be_focused()
    page.keyboard.type(key)
    page.keyboard.press("Enter")


def press(page, text):
    page.get_by_role("button", name=text).click()


def follow(page, text):
    page.get_by_role("link", name=text, exact=True).click()


def fill_patient(page, patient):
    for name, value in patient.items():
        control = page.get_by_label(re.compile(rf"^{name}\b"))
        if isinstance(value, bool):
            control.select_option("yes" if value else "no")
        elif isinstance(value, str):
            control.select_option(value)
        else:
            control.fill(str(value))


def expect_error(control, text):
    expect(control).to_have_attribute("aria-invalid", "true")
    expect(control).to_have_accessible_description(re.compile(text))


def train_heart(api, name, **fields):
    reply = api.post(
        "/train",
        files={"file": demo.TABLE.read_bytes()},
        data={"name": name, "target": "disease", "resamples": "10"} | fields,
    )
    assert reply.status_code == 201, reply.text


def test_a_doubt_is_answered_with_a_button(page, api, name):
    random = np.random.default_rng(0)
    chol = random.normal(240, 40, 600).round()
    died = random.logistic(size=600) < (chol - 250) / 30
    chol[::5] = 0
    table = "chol,died\n" + "".join(f"{c:.0f},{d:d}\n" for c, d in zip(chol, died, strict=True))
    sign_in(page, "train")
    page.get_by_label("Drop a file").set_input_files(as_file(table.encode()))
    page.get_by_label("Column to predict").select_option("died")
    press(page, "0 is a real value")
    press(page, "Undo")
    press(page, "0 means not recorded")
    expect(page.get_by_label("Doubtful values")).to_contain_text("chol: 0 means not recorded.")
    page.get_by_label("Model name").fill(name)
    press(page, "Train model")
    expect(page.get_by_role("heading", level=1)).to_have_text(name)
    assert api.get(f"/models/{name}").json()["data"]["rows_used"] == 480


def test_from_upload_to_prediction(page, api, name, console_errors):
    sign_in(page, "train")
    page.get_by_label("Drop a file").set_input_files(clinic_file())
    page.get_by_label("Column to predict").select_option(OUTCOME)
    expect_error(page.get_by_role("group", name="Values that count"), "is the event")
    page.get_by_label("<em>ill</em>").check()
    expect(page.get_by_label("Read as: patient_id")).to_contain_text("Left out: identifier")
    expect(page.get_by_label("Doubtful values")).to_contain_text("is 999 in 6 rows")
    page.get_by_label("Read as: grade").select_option("category")
    page.get_by_label(f"Missing codes: {GLUCOSE}").fill("999")
    page.get_by_label(f"Unit: {GLUCOSE}").fill("<s>mmol/L</s>")
    page.get_by_label("Fill the gaps in").check()
    page.get_by_label("Model name").fill(name)
    press(page, "Train model")
    expect(page.get_by_role("heading", level=1)).to_have_text(name)
    model = api.get(f"/models/{name}").json()
    assert model["positive"] == "<em>ill</em>"
    assert [found["type"] for found in model["inputs"]] == ["number", "category", "category"]
    assert (model["data"]["rows_used"], model["data"]["missing"]) == (240, {GLUCOSE: 6})

    follow(page, "Report")
    report = page.frame_locator("iframe")
    expect(report.locator("main")).to_contain_text(WARD)
    expect(report.locator(".kicker")).to_have_css("text-transform", "uppercase")
    with page.expect_download() as saved:
        press(page, "Download")
    assert Path(saved.value.path()).read_bytes() == api.get(f"/models/{name}/report").content

    follow(page, "Try a patient")
    for label in (GLUCOSE, WARD, "grade"):
        expect(page.get_by_label(label)).to_have_value("")
    page.get_by_label(f"{GLUCOSE} (<s>mmol/L</s>)").fill("5,2")
    page.get_by_label(WARD).select_option(WARDS[1])
    page.get_by_label("grade").select_option("2")
    press(page, "Calculate risk")
    features = {GLUCOSE: 5.2, WARD: WARDS[1], "grade": 2}
    risk = api.post("/predict", json={"model": name, "features": features}).json()["probability"]
    expect(page.locator(".risk b")).to_have_text(f"{risk:.1%}")
    expect(page.locator(".people .affected")).to_have_count(round(100 * risk))
    expect(page.locator(".bars")).to_contain_text(WARDS[1])
    expect(page.locator("main :is(img, script, i, u, em, s)")).to_have_count(0)

    page.get_by_label(GLUCOSE).fill("")
    expect(page.locator(".risk")).to_have_count(0)
    press(page, "Calculate risk")
    expect(page.get_by_label("Result")).to_contain_text(f"{GLUCOSE} was missing, and was imputed")

    follow(page, "Monitoring")
    expect(page.locator(".drift")).to_contain_text(WARD)
    assert page.evaluate("localStorage.length") == 0
    assert console_errors == []


def test_errors_appear_beside_their_fields(page):
    sign_in(page, "models/heart/predict", key="wrong")
    expect_error(page.get_by_label("Key"), "key")
    page.get_by_label("Key").fill(ADMIN_KEY)
    press(page, "Sign in")
    fill_patient(page, demo.PATIENT | {"age": 630, "sex": ""})
    press(page, "Calculate risk")
    age = page.get_by_label("age (years)")
    expect_error(age, "out of range")
    expect_error(page.get_by_label("sex"), "missing")
    expect(age).to_be_focused()

    fill_patient(page, {"sex": "male"})
    for typed, complaint in [("1,050", "1.050 or 1050"), ("0x3A", "must be a number")]:
        age.fill(typed)
        age.press("Enter")
        expect_error(age, complaint)
    age.fill("80")
    age.press("Enter")
    expect(page.get_by_label("Result")).to_contain_text("outside the training range")
    expect(page.locator("[aria-invalid]")).to_have_count(0)


def test_a_column_is_corrected_beside_its_fault(page, api, name):
    rows = (f"{i + 1},{'<0.01' if i == 3 else i % 17 / 4},{i % 3 % 2}" for i in range(60))
    sign_in(page, "train")
    page.get_by_label("Drop a file").set_input_files(as_file(b""))
    expect_error(page.get_by_label("export.csv"), "no rows")
    content = "\n".join(["id,threshold,ill", *rows]).encode()
    page.get_by_label("export.csv").set_input_files(as_file(content))
    expect_error(page.get_by_label("Read as: threshold"), "Row 5: threshold holds numbers")
    page.get_by_label("Missing codes: threshold").fill("<0.01")
    page.get_by_label("Read as: id").select_option("use")
    page.get_by_label("Column to predict").select_option("ill")
    expect(page.get_by_role("radio", name="1", exact=True)).to_be_checked()
    press(page, "Train model")
    expect_error(page.get_by_label("Model name"), "Give the model a name")
    page.get_by_label("Model name").fill(name)
    press(page, "Train model")
    expect(page.get_by_role("heading", level=1)).to_have_text(name)
    inputs = api.get(f"/models/{name}").json()["inputs"]
    assert [found["name"] for found in inputs] == ["id", "threshold"]


def test_a_dropped_file_with_an_ambiguous_decimal_mark(page):
    rows = "".join(f"{i % 7 + 1},{125 + 7 * i}\t{i % 2}\n" for i in range(40))
    sign_in(page, "train")
    transfer = page.evaluate_handle(
        """text => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([text], "export.csv"));
            return transfer;
        }""",
        f"dose\till\n{rows}",
    )
    page.locator(".drop").dispatch_event("drop", {"dataTransfer": transfer})
    expect(page.locator("[aria-invalid]")).to_have_accessible_description(re.compile("File format"))
    page.get_by_text("File format", exact=True).click()
    page.get_by_label("Decimal mark").select_option(",")
    expect(page.get_by_role("row", name="dose")).to_contain_text("1.125 to 7.363")


def test_training_can_be_cancelled(page, api, name):
    endless = b'{"solver":"gradient_descent","tolerance":0,"learning_rate":1e-6,'
    endless += b'"max_iterations":100000000,'

    def prolong(route):
        route.continue_(post_data=route.request.post_data_buffer.replace(b"{", endless, 1))

    sign_in(page, "train")
    page.route("**/train", prolong)
    page.get_by_label("Drop a file").set_input_files(as_file(demo.TABLE.read_bytes()))
    page.get_by_label("Column to predict").select_option("disease")
    page.get_by_label("Model name").fill(name)
    press(page, "Train model")
    expect(page.locator(".job")).to_contain_text("Fitting the model")
    press(page, "Cancel")
    expect(page.locator(".alert")).to_contain_text("Training was cancelled")
    jobs = api.get("/jobs").json()["jobs"]
    assert [job["status"] for job in jobs if job["name"] == name] == ["cancelled"]


def test_versions_are_compared_and_promoted(page, api, name):
    train_heart(api, name)
    train_heart(api, name, exclude='["ecg"]')
    sign_in(page, f"models/{name}/versions")
    expect(page.get_by_role("row", name="Inputs that the other lacks")).to_contain_text("ecg")
    page.on("dialog", lambda dialog: dialog.accept())
    press(page, "Make live: version 2")
    expect(page.get_by_role("button", name="Make live: version 1")).to_be_visible()
    assert api.get(f"/models/{name}").json()["version"] == 2


def test_several_classes(page, api, name):
    train_heart(api, name, target="st_slope", features='["age", "st_depression"]')
    patient = {"age": 60, "st_depression": 2.5}
    answer = api.post("/predict", json={"model": name, "features": patient}).json()
    sign_in(page, f"models/{name}/predict")
    fill_patient(page, patient)
    press(page, "Calculate risk")
    result = page.get_by_label("Result")
    expect(result).to_contain_text(f"Most likely: st_slope = {answer['label']}")
    for label, probability in answer["probabilities"].items():
        expect(result).to_contain_text(f"{label}{probability:.1%}")


def test_a_predict_key_scores_a_file_and_is_offered_no_more(page, api, console_errors):
    sign_in(page, "models/heart/score", api.post("/keys", json={"role": "predict"}).json()["key"])
    page.get_by_label("Drop a file").set_input_files(demo.TABLE)
    press(page, "Score")
    with page.expect_download() as saved:
        press(page, "Download scored file")
    rows = list(csv.DictReader(io.StringIO(Path(saved.value.path()).read_text("utf-8-sig"))))
    assert (len(rows), sum(bool(row["error"]) for row in rows)) == (303, 6)
    expect(page.locator(".tiles")).to_have_text("Rows scored297Rows refused6")
    offered = ["Models", "Overview", "Try a patient", "Score a file", "Versions"]
    expect(page.locator("nav a")).to_have_text(offered)
    press(page, "Sign out")
    expect(page.get_by_label("Key")).to_be_visible()
    assert page.evaluate("sessionStorage.length") == 0
    assert console_errors == []


def test_every_page_fits_a_phone(page, console_errors):
    page.set_viewport_size({"width": 375, "height": 700})
    sign_in(page, "models/heart")
    for tab in ("Try a patient", "Score a file", "Report", "Versions", "Monitoring", "Overview"):
        follow(page, tab)
        expect(page.locator(".tabs [aria-current]")).to_have_text(tab)
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, tab
    assert console_errors == []
