"""An Excel workbook in which a linear SVM and a logistic regression train by live formulas."""

from widemargin.workbook.book import write_workbook

__all__ = ["write_workbook"]
