"""Arranges many solves: distinct rows, class pairs, folds, time limits and warm starts."""
