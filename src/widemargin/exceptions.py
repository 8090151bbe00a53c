"""Errors that callers may want to catch by name."""


class NotSeparableError(ValueError):
    """No margin separates the classes, so the model that was asked for does not exist."""


class KernelOverflowError(ValueError):
    """Kernel values are too large for float64."""

    def __str__(self) -> str:
        return (
            "The dual coefficients or intercepts are not finite, because kernel values "
            "overflow. Scale the data, for example with StandardScaler, or lower gamma or degree."
        )


class ScoreOverflowError(ValueError):
    """A linear model's scores or their sums are too large for float64."""

    def __str__(self) -> str:
        return (
            "The objective is not finite, because X, y, C or the weights are so large that it "
            "overflows. Scale the data, for example with StandardScaler."
        )
