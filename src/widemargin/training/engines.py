"""Gives each dual problem to the engine that solves it soonest."""

from widemargin.dual.solver import solve

__all__ = ["solve"]
