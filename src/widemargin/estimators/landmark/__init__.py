"""The estimators whose model is a weighted sum over landmarks, and `compress`."""
