"""Training and file scoring as one would write them with pandas and scikit-learn."""

import json

import pandas as pd
from fastapi import FastAPI, Form, Response, UploadFile
from sklearn.linear_model import LogisticRegression

app = FastAPI(telemetry={"tracing": False, "metrics": False, "logs": False})
models: dict[str, LogisticRegression] = {}


@app.post("/train")
def train(file: UploadFile, options: str = Form()) -> list[float]:
    table = pd.read_csv(file.file)
    outcome = table.pop("y")
    model = LogisticRegression(alpha=0, **json.loads(options))
    models["live"] = model.fit(table, outcome)
    return [*model.intercept_.tolist(), *model.coef_[0].tolist()]


@app.post("/predict/file")
def predict_file(file: UploadFile) -> Response:
    table, model = pd.read_csv(file.file), models["live"]
    table["probability"] = model.predict_proba(table[model.feature_names_in_])[:, 1]
    table["label"] = (table["probability"] >= 0.5).astype(int)
    return Response(table.to_csv(index=False), media_type="text/csv")
