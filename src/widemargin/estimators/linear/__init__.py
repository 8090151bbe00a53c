"""The estimators whose model is one weight for each feature, and `l1_min_c`."""
