"""Times the linear models against the fastest peer, and prints a Markdown table.

python benchmarks/linear.py                        # generated data; under a minute
python benchmarks/linear.py dense --data FOLDER    # see docs/speed.md
"""

import argparse
import math
import sys
import time
import warnings
from functools import partial
from statistics import geometric_mean

import linear_peers
from linear_cases import SUITES
from measure import describe_machine, measure, release_memory
from run import LARGEST_SHORTFALL, line

REPEATS = 5
TOLERANCES = (1, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6)
LONG_RUN = 1.0  # seconds; a peer this slow is neither repeated nor made more accurate
NAMES = {"sklearn": "scikit-learn"}


def timed(fit):
    start = time.perf_counter()
    model = fit()
    return time.perf_counter() - start, model


def qualify(peer, shortfall, to_beat):
    """Return the peer's time and fit at its loosest tolerance that is as accurate as we are.

    If none is, or none within the time that it is given, it runs at its default.
    """
    for tol in TOLERANCES:
        seconds, model = timed(partial(peer.fit, tol))
        if shortfall(model) >= -LARGEST_SHORTFALL:
            return seconds, partial(peer.fit, tol)
        if seconds > to_beat and (peer.library == "skglm" or tol == TOLERANCES[0]):
            return math.inf, None  # its default is tighter, and so slower still
        if seconds > min(2 * to_beat, LONG_RUN):
            break
    return timed(partial(peer.fit, None))[0], partial(peer.fit, None)


def race(case, folder):
    X, y = case.load(folder)
    ours, free = linear_peers.ours(case, X, y), linear_peers.ours(case, X, y, None)
    objective = case.objective(*ours(), X, y)

    def shortfall(model):
        return objective / case.objective(*model, X, y) - 1

    entries = []
    for peer in linear_peers.peers(case, X, y):
        to_beat = min((entry[0] for entry in entries), default=math.inf)
        entries.append((*qualify(peer, shortfall, to_beat), peer.library))
    theirs, fastest, library = min(entries, key=lambda entry: entry[0])

    release_memory()
    megabytes = measure(ours)[1]
    times, worse = {ours: [], free: [], fastest: [theirs]}, shortfall(fastest())
    for repeat in range(REPEATS):
        for fit in [ours, free] + [fastest] * (theirs * (1 + repeat) < LONG_RUN):
            time.sleep(0.1 * (fit is ours and case.loss == "log_loss"))  # BLAS stops spinning
            times[fit].append(timed(fit)[0])
    mine, theirs = min(times[ours]), min(times[fastest])
    usual = min(entry[0] for entry in entries if entry[2] == "sklearn")
    return {
        "Case": case.name,
        "Size": f"{X.shape[0]:,} x {X.shape[1]:,}",
        "scikit-learn": theirs if library == "sklearn" else usual,
        "Fastest peer": f"{theirs:.3g} {NAMES.get(library, library)}",
        "ours": mine,
        "Ratio": theirs / mine,
        "Shortfall": worse,
        "Free intercept": f"{min(times[free]) / mine:.2f}",
        "MB": f"{megabytes:.0f}",
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("suite", nargs="?", default="quick", choices=SUITES)
    parser.add_argument("--data", metavar="FOLDER", help="holds NAME.npz for each data set")
    parser.add_argument("--only", nargs="+", default=[""], metavar="TEXT", help="parts of names")
    arguments = parser.parse_args()
    if arguments.suite != "quick" and not arguments.data:
        parser.error(f"the {arguments.suite} suite needs --data FOLDER")
    chosen = [
        case
        for case in SUITES[arguments.suite]
        if any(text in case.name for text in arguments.only)
    ]
    if not chosen:
        parser.error("no case has that in its name")

    warnings.simplefilter("ignore")  # peers that do not converge
    print(describe_machine(), "\n\nFit, in seconds:\n")
    rows = []
    for case in chosen:
        rows.append(race(case, arguments.data))
        if len(rows) == 1:
            print(f"| {' | '.join(rows[0])} |\n|{'---|' * len(rows[0])}")
        print(line(rows[-1]), flush=True)
    ratios = [row["Ratio"] for row in rows]
    print(f"\nGeometric mean {geometric_mean(ratios):.1f}, worst {min(ratios):.1f}.")
    if short := [row["Case"] for row in rows if row["Shortfall"] > LARGEST_SHORTFALL]:
        sys.exit(f"These times do not count, as our objective is worse: {'; '.join(short)}")


if __name__ == "__main__":
    main()
