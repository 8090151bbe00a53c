"""Chooses C, gamma and epsilon by cross-validation, with as little solving as it can."""
