"""The linear engine: a score, a loss and a penalty, each written once."""
