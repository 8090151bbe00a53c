"""Models in the span of a few chosen points, at a cost that is linear in the rows."""
