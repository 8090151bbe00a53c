"""The cost and quality of probabilities, and the cost of a warm start."""

import argparse
import copy

import cases
import numpy as np
from measure import describe_machine, measure
from peers import scale_gamma
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import log_loss

from widemargin import SVC

TWO_CLASSES = ("a9a", "bank", "ijcnn1", "w8a", "htru2", "cod_rna", "credit_default", "phishing")
MANY_CLASSES = ("letter", "covtype", "usps")


def best_time(make, X, y):
    return min(measure(make().fit, X, y)[0] for _ in range(3))


def load(name, folder, rows=None):
    return cases.load(cases.Case(name, rows=rows, many_classes=name in MANY_CLASSES), folder)[:2]


def probabilities(folder):
    """The reference calibrates our SVC, which has scikit-learn's scores in far less time."""
    print("\n| Data | Rows | Log loss | CalibratedClassifierCV | Ratio | Cost in plain fits |")
    print("|---|---|---|---|---|---|")
    ratios = []
    for name in TWO_CLASSES + MANY_CLASSES:
        X, y = load(name, folder)
        X_test, y_test = X[-3000:], y[-3000:]
        for rows in (1000, min(len(y) - 3000, 20_000)):
            train = X[:rows], y[:rows]
            ours, theirs = (
                log_loss(y_test, model.fit(*train).predict_proba(X_test))
                for model in (SVC(probability=True), CalibratedClassifierCV(SVC(), ensemble=False))
            )
            cost = best_time(lambda: SVC(probability=True), *train) / best_time(SVC, *train)
            ratios.append(ours / theirs)
            print(
                f"| {name} | {rows:,} | {ours:.4f} | {theirs:.4f} | {ratios[-1]:.3f} | {cost:.1f} |"
            )
    print(f"\nMean ratio {np.mean(ratios):.3f}, worst {max(ratios):.3f}.")


def warm_starts(folder):
    print("\n| Data | Rows | Cold fit, s | Share, gamma fixed | Share, gamma='scale' |")
    print("|---|---|---|---|---|")
    for name in ("a9a", "bank", "ijcnn1", "w8a", "cod_rna", "credit_default", "electricity"):
        X, y = load(name, folder)
        n_old, shares = round(len(y) / 1.01), []
        cold = best_time(SVC, X, y)
        for gamma in (scale_gamma(X), "scale"):
            earlier = SVC(gamma=gamma, warm_start=True).fit(X[:n_old], y[:n_old])
            shares.append(best_time(lambda model=earlier: copy.deepcopy(model), X, y) / cold)
        print(f"| {name} | {len(y):,} | {cold:.3f} | {shares[0]:.2f} | {shares[1]:.2f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", metavar="FOLDER", required=True)
    folder = parser.parse_args().data
    print(describe_machine())
    probabilities(folder)
    warm_starts(folder)


if __name__ == "__main__":
    main()
