"""The kernel engine: one solver for every formulation's dual problem."""
