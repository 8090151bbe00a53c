"""Times fit and predict against the fastest peer, and prints Markdown tables.

python benchmarks/run.py                         # generated data; under two minutes
python benchmarks/run.py binary --data FOLDER    # see docs/speed.md
"""

import argparse
import sys
from dataclasses import dataclass, field
from statistics import geometric_mean

import cases
import peers
from measure import describe_machine, measure, release_memory
from objective import dual_objective

REPEATS = 3
LONG_RUN = 3.0  # seconds; a peer this slow is repeated only once more
WARM_UP_ROWS = 1000
LARGEST_SHORTFALL = 1e-5  # of our objective against the peer's, for a time to count
LIBRARIES = ("scikit-learn", "libsvm", "intelex")


@dataclass
class Entrant:
    """One library at one setting, with its best times so far."""

    contender: peers.Contender
    data: tuple
    seconds: dict = field(default_factory=dict)
    megabytes: float = 0.0
    model: object = None

    def run(self, operation, rows=slice(None)):
        X, y, X_test = self.data
        if operation == "fit":
            self.model = self.contender.make()
            return measure(self.model.fit, X[rows], y[rows])
        return measure(self.model.predict, X_test[rows])

    def time(self, operation):
        seconds, megabytes = self.run(operation)
        self.seconds[operation] = min(seconds, self.seconds.get(operation, seconds))
        if operation == "fit":
            self.megabytes = max(self.megabytes, megabytes)


def race(case, folder, fast_only):
    """Time everyone once, then alternate us with the fastest. Return a row for each table."""
    X, y, X_test = cases.load(case, folder)
    contenders = [peers.ours(case), *peers.peers(case, fast_only=fast_only)]
    copies = {
        each.dtype: (X.astype(each.dtype), y, X_test.astype(each.dtype)) for each in contenders
    }
    us, *others = entrants = [Entrant(each, copies[each.dtype]) for each in contenders]
    for entrant in entrants:
        for operation in ("fit", "predict"):
            entrant.run(operation, slice(None if entrant is us else WARM_UP_ROWS))

    rows = {}
    for operation in ("fit", "predict"):
        for entrant in entrants:
            release_memory()
            entrant.time(operation)
        fastest = min(others, key=lambda entrant: entrant.seconds[operation])
        for repeat in range(1, REPEATS):
            if repeat == 1 or fastest.seconds[operation] < LONG_RUN:
                fastest.time(operation)
            us.time(operation)
        row = rows[operation] = {
            "Case": case.name + (" †" if case.held_out else ""),
            "Size": f"{X.shape[0]:,} x {X.shape[1]:,}",
        }
        for library in LIBRARIES:
            times = [
                each.seconds[operation] for each in others if each.contender.library == library
            ]
            row[library] = min(times, default=None)
        row["ours"] = us.seconds[operation]
        row["Ratio"] = fastest.seconds[operation] / us.seconds[operation]
        if operation == "fit":
            mine, theirs = (dual_objective(case, each.model, X, y) for each in (us, fastest))
            row["Shortfall"] = (theirs - mine) / abs(theirs)
            row["MB, ours / peer"] = f"{us.megabytes:.0f} / {fastest.megabytes:.0f}"
    return rows


def cell(name, value):
    if value is None:
        return "-"
    if isinstance(value, str):
        return value
    return {"Ratio": "**{:.1f}**", "Shortfall": "{:.0e}"}.get(name, "{:.3g}").format(value)


def line(row):
    return "| " + " | ".join(cell(name, value) for name, value in row.items()) + " |"


def print_table(title, rows):
    print(f"\n{title}, in seconds:\n\n| {' | '.join(rows[0])} |\n|{'---|' * len(rows[0])}")
    print(*map(line, rows), sep="\n")
    ratios = [row["Ratio"] for row in rows]
    print(f"\nAgainst the fastest peer: geometric mean {geometric_mean(ratios):.1f},", end=" ")
    print(f"worst {min(ratios):.1f}.", end=" ")
    if usual := [row["scikit-learn"] / row["ours"] for row in rows if row["scikit-learn"]]:
        print(f"Against scikit-learn: geometric mean {geometric_mean(usual):.0f}.", end="")
    print()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("suite", nargs="?", default="quick", choices=cases.SUITES)
    parser.add_argument("--data", metavar="FOLDER", help="holds NAME.npz for each data set")
    parser.add_argument(
        "--only", default="", metavar="TEXT", help="run cases with this in the name"
    )
    parser.add_argument("--fast-peers", action="store_true", help="skip slow peers, while tuning")
    arguments = parser.parse_args()
    if arguments.suite != "quick" and not arguments.data:
        parser.error(f"the {arguments.suite} suite needs --data FOLDER")
    chosen = [case for case in cases.SUITES[arguments.suite] if arguments.only in case.name]
    if not chosen:
        parser.error(f"no case has {arguments.only!r} in its name")

    print(describe_machine())
    results = []
    for case in chosen:
        results.append(race(case, arguments.data, arguments.fast_peers))
        print(*map(line, results[-1].values()), sep="\n", file=sys.stderr, flush=True)
    print_table("Fit", [rows["fit"] for rows in results])
    print_table(
        f"Predict up to {cases.PREDICTED_ROWS:,} rows", [rows["predict"] for rows in results]
    )
    short = [
        rows["fit"]["Case"] for rows in results if rows["fit"]["Shortfall"] > LARGEST_SHORTFALL
    ]
    if short:
        sys.exit(f"These times do not count, as our objective is worse: {'; '.join(short)}")


if __name__ == "__main__":
    main()
