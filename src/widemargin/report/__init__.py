"""One self-contained HTML page about a fitted model and some rows."""

from widemargin.report.page import write_report

__all__ = ["write_report"]
