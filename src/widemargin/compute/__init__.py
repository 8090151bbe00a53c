"""Compilation, vectors and threads: what both engines run on."""
