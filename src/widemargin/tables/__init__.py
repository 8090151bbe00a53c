"""From a table as people save it to a tuned model."""
