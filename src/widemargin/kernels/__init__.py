"""Kernel matrices that are never held whole. `seam` says what the solver may ask of them."""
