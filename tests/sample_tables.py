"""Generated tables with the traps of real ones."""

import numpy as np
import pandas as pd

QUICK = {"C": 10.0, "gamma": 0.1}  # a search of one point


def passengers(n_rows=120, seed=0):
    """Ids, names, blanks and dates. Women and children survive, but for one row in twenty."""
    rng = np.random.default_rng(seed)
    sex, age = rng.choice(["female", "male"], n_rows), rng.integers(2, 140, n_rows) / 2
    lives = ((sex == "female") | (age < 12)) ^ (rng.random(n_rows) < 0.05)
    surnames = ["".join(rng.choice(list("aeioukmnprst"), 7)).title() for _ in range(n_rows)]
    return pd.DataFrame(
        {
            "PassengerId": np.arange(1, n_rows + 1),
            "Survived": np.where(lives, "yes", "no"),
            "Name": [f"{surname}, Jos\u00e9 Karl" for surname in surnames],
            "Sex": sex,
            "Age": np.where(rng.random(n_rows) < 0.1, np.nan, age),
            "Fare": rng.integers(-50_000, 500_000, n_rows) / 100,
            "Booked": pd.Timestamp("2024-01-13")
            + pd.to_timedelta(rng.integers(6, size=n_rows), "D"),
            "Port": rng.choice(["Cobh", "K\u00f6ln", "Southampton", None], n_rows),
        }
    )


def messages(n_rows=600, seed=0):
    """Free text, in which a few words mark the spam."""
    rng = np.random.default_rng(seed)
    common = ["".join(rng.choice(list("aeiouklmnprst"), 5)) for _ in range(150)]
    is_spam = rng.random(n_rows) < 0.15
    texts = [
        " ".join([*rng.choice(common, 8), *rng.choice(["win", "free", "cash"], 2 * spam)])
        for spam in is_spam.astype(int)
    ]
    return pd.DataFrame({"kind": np.where(is_spam, "spam", "ham"), "message": texts})
