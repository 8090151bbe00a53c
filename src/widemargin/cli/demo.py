"""A first fit, on the wine data that scikit-learn bundles."""

from itertools import combinations

from rich.console import Console
from rich.table import Table
from sklearn.datasets import load_wine
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from widemargin import SVC


def run_demo() -> None:
    """Scale, train, test and report."""
    wine = load_wine()
    X_train, X_test, y_train, y_test = train_test_split(
        wine.data, wine.target, test_size=0.3, stratify=wine.target, random_state=1
    )
    svc = SVC()
    with Console(stderr=True).status("Training (the first run also compiles the solver)"):
        pipeline = make_pipeline(StandardScaler(), svc).fit(X_train, y_train)
        n_right = int((pipeline.predict(X_test) == y_test).sum())

    console = Console(highlight=False)
    console.print(f"Wine data: {len(wine.data)} wines, {wine.data.shape[1]} features, 3 cultivars")
    console.print(f"RBF kernel, C = {svc.C:g}, trained on {len(y_train)} standardised rows")
    console.print(f"Held-out accuracy: {n_right / len(y_test):.1%} ({n_right} of {len(y_test)})")
    by_class = " + ".join(map(str, svc.n_support_))
    console.print(f"Support vectors: {len(svc.support_)} ({by_class} by cultivar)")
    table = Table("Cultivars", "Margin", "Status", "Duality gap")
    pairs = combinations(svc.classes_ + 1, 2)
    for (first, second), margin, solution in zip(pairs, svc.margin_, svc.solutions_, strict=True):
        gap = f"{solution.duality_gap:.0e}"
        table.add_row(f"{first} against {second}", f"{margin:.3f}", solution.status, gap)
    console.print(table)
