"""Model files: a versioned zip archive of JSON and arrays."""

from widemargin.archive.container import load, save

__all__ = ["load", "save"]
