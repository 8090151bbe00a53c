"""The scikit-learn estimators: validation, labels and fitted attributes."""
