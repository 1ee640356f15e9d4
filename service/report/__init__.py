"""Reports: self-contained HTML pages, drawn from a model's aggregates."""

from service.report.pages import evaluation_report, model_report

__all__ = ["evaluation_report", "model_report"]
