"""Reports: self-contained HTML pages, drawn from a model's aggregates."""

from service.report.pages import comparison_report, evaluation_report, model_report

__all__ = ["comparison_report", "evaluation_report", "model_report"]
