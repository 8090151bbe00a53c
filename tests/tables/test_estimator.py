import numpy as np
import pandas as pd
import pytest
from sample_tables import QUICK, messages, passengers
from scipy import sparse
from sklearn import metrics, svm
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import cross_val_score

from widemargin import TableSVM
from widemargin.tables.columns import choose_columns
from widemargin.tables.matrix import to_matrix
from widemargin.tables.scaling import Scaler
from widemargin.tables.target import Target

RNG = np.random.default_rng


@pytest.fixture(scope="module")
def model():
    return TableSVM("survived").fit(passengers(300))


def test_ids_and_names_are_left_out_and_every_row_is_used(model):
    kinds = [column.kind for column in model.columns_]
    assert kinds == ["id", "unused", "category", "number", "number", "date", "category"]
    assert model.estimator_.shape_fit_ == (300, len(model.get_feature_names_out()))
    assert model.scores_["rows"] == 300
    assert 0.82 < model.scores_["accuracy"] < 0.96
    assert model.score(passengers(500, seed=1)) > 0.82


def test_features_match_their_names(model):
    table = passengers(50, seed=2)
    features = pd.DataFrame(model.transform(table), columns=model.get_feature_names_out())
    assert np.array_equal(features["Sex = male"], table["Sex"] == "male")
    assert np.array_equal(features["Age is missing"], table["Age"].isna())
    assert np.array_equal(features["Port is missing"], table["Port"].isna())
    assert np.corrcoef(features["Fare"], table["Fare"])[0, 1] == pytest.approx(1)


def test_new_tables_are_matched_by_name_and_spelling(model):
    table = passengers(40, seed=2)
    other = table.drop(columns=["Survived", "Name"]).iloc[:, ::-1].assign(extra=1)
    other = other.assign(Sex=" " + table["Sex"].str.upper(), Booked=table["Booked"].astype(str))
    assert np.array_equal(model.transform(other.rename(columns=str.lower)), model.transform(table))
    assert set(model.predict(table.assign(Port="Atlantis", Age=None))) == {"no", "yes"}
    with pytest.raises(ValueError, match=r"needs 'Fare'.*Did you mean 'Fares'"):
        model.predict(table.rename(columns={"Fare": "Fares"}))


def test_scores_equal_scikit_learns(model):
    table = passengers(200, seed=3)
    scores, truth, predicted = model.evaluate(table), table["Survived"], model.predict(table)
    assert scores["accuracy"] == metrics.accuracy_score(truth, predicted)
    assert scores["auc"] == pytest.approx(
        metrics.roc_auc_score(truth, model.decision_function(table))
    )
    assert scores["confusion"] == metrics.confusion_matrix(truth, predicted).tolist()
    recalls = metrics.recall_score(truth, predicted, average=None).tolist()
    assert [each["recall"] for each in scores["classes"]] == recalls
    assert scores["baseline"]["accuracy"] == (truth == passengers(300)["Survived"].mode()[0]).mean()
    assert np.array_equal(model.classes_[model.predict_proba(table).argmax(axis=1)], predicted)


def test_one_class_an_unseen_class_and_a_blank(model):
    scores = model.evaluate(passengers(4), ["YES", "yes", None, "yes"])
    assert (scores["rows"], scores["unlabelled_rows"], scores["auc"]) == (3, 1, None)
    scores = model.evaluate(passengers(4), ["maybe"] * 4)
    assert (scores["accuracy"], scores["classes"][2]["label"]) == (0, "maybe")


def test_copies_do_not_flatter_the_score():
    table = pd.DataFrame(RNG(0).standard_normal((200, 6))).assign(y=RNG(1).integers(2, size=200))
    copied = pd.concat([table] * 4).assign(id=range(800))
    fitted = TableSVM("y", C=100, gamma=2).fit(copied)
    assert fitted.score(copied) == 1
    assert max(fitted.scores_["accuracy"], fitted.best_score_) < 0.62
    assert fitted.n_copies_ == 600


def test_rows_that_agree_by_chance_are_not_copies():
    table = pd.DataFrame(RNG(0).choice(list("abc"), (200, 2)), columns=["u", "v"])
    assert TableSVM(C=100, gamma=1).fit(table, table["u"] == table["v"]).scores_["accuracy"] == 1


def test_a_counter_does_not_leak_a_sorted_target():
    table = pd.DataFrame({"n": range(100), "noise": RNG(0).random(100), "y": np.repeat([0, 1], 50)})
    assert TableSVM("y", **QUICK).fit(table).scores_["accuracy"] < 0.7
    assert TableSVM("y", number="n", **QUICK).fit(table).scores_["accuracy"] > 0.9


def test_scaling_is_fitted_without_the_held_out_rows(monkeypatch):
    sizes, fit = [], Scaler.fit
    monkeypatch.setattr(
        Scaler, "fit", lambda self, X, y=None: sizes.append(X.shape[0]) or fit(self, X)
    )
    table = pd.DataFrame({"x": RNG(0).random(2500), "y": np.arange(2500) % 2})
    assert TableSVM("y", C=0.01, gamma=1).fit(table).scores_["rows"] == 500
    assert sorted(set(sizes)) == [1600, 2000, 2500]
    assert sizes.count(2500) == 1


def test_free_text_gets_tf_idf_and_a_linear_model():
    table = messages()
    fitted = TableSVM("kind", C=3).fit(table)
    assert (fitted.kernel_, fitted.scores_["accuracy"] > 0.97) == ("linear", True)
    expected = TfidfVectorizer(min_df=2, sublinear_tf=True).fit_transform(table["message"])
    assert sparse.csr_array(fitted.transform(table)).toarray() == pytest.approx(expected.toarray())


def test_regression_on_a_season_in_any_unit():
    days = RNG(0).integers(1100, size=150)
    table = pd.DataFrame(
        {"day": (pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")).astype(str)}
    )
    y = 1e-6 * np.sin(2 * np.pi * days / 365.25)
    fitted = TableSVM(kernel="linear").fit(table, y)
    scores, predicted = fitted.evaluate(table, y), fitted.predict(table)
    assert fitted.scores_["r2"] > 0.98
    assert scores["r2"] == pytest.approx(metrics.r2_score(y, predicted))
    assert scores["mae"] == pytest.approx(metrics.mean_absolute_error(y, predicted), abs=0)
    assert not hasattr(fitted, "predict_proba")


def test_a_spreadsheets_serial_days_are_dates():
    table = passengers(40).rename(columns={"Booked": "order date"})
    serial = table.assign(**{"order date": table["order date"].dt.day + 45291})  # in January 2024
    columns = choose_columns(table, {})
    assert choose_columns(serial, {}) == columns
    assert np.array_equal(*(to_matrix(each, columns, ()).data for each in (table, serial)), True)


def test_a_level_that_looks_missing_stays_a_level():
    columns = choose_columns(pd.DataFrame({"region": ["EU", "NA", "n/a"] * 2}), {})
    matrix = to_matrix(pd.DataFrame({"region": ["NA", "?"]}), columns, ())
    assert matrix.toarray().tolist() == [[0, 1, 0], [0, 0, 1]]


def test_one_wild_cell_does_not_flatten_its_column():
    x = RNG(0).standard_normal(200)
    table = pd.DataFrame({"x": np.r_[1e300, x[1:]], "y": x > 0})
    assert TableSVM("y", **QUICK).fit(table).scores_["accuracy"] > 0.95


def test_weights_raise_the_recall_of_a_rare_class():
    rng = RNG(0)
    y = np.where(rng.random(600) < 0.1, "yes", "no")
    table = pd.DataFrame({"x": rng.standard_normal(600) + (y == "yes"), "y": y})
    plain, balanced, listed = (
        TableSVM("y", class_weight=weights, metric="F1", **QUICK).fit(table).scores_
        for weights in (None, "balanced", {"YES": 9})
    )
    assert plain["accuracy"] == pytest.approx(plain["baseline"]["accuracy"], abs=0.02)
    recalls = [scores["classes"][1]["recall"] for scores in (plain, balanced, listed)]
    for recall, weights in zip(recalls, (None, "balanced", {"yes": 9}), strict=True):
        peer = svm.SVC(class_weight=weights, **QUICK).fit(table[["x"]], y)
        assert recall == pytest.approx(
            (peer.predict(table[["x"]])[y == "yes"] == "yes").mean(), abs=0.1
        )
    assert min(recalls[1:]) > recalls[0] + 0.3


def test_very_rare_classes_and_blank_targets():
    table = passengers(60)
    table.loc[:4, "Survived"] = ["once", "twice", "twice", None, "n/a"]
    fitted = TableSVM("Survived", **QUICK).fit(table)
    assert fitted.classes_.tolist() == ["no", "once", "twice", "yes"]
    assert (fitted.n_rows_, fitted.n_unlabelled_) == (58, 2)


@pytest.mark.parametrize(
    ("values", "classes"),
    [
        ([3, 4, 5, 6] * 5, [3, 4, 5, 6]),
        ([0.5, 1.5] * 5, ["0.5", "1.5"]),
        ([True, False] * 5, [False, True]),
        (list(range(26)) * 10, list(range(26))),
        ([">50K", ">50K", " >50k.", "<=50K"], ["<=50K", ">50K"]),
        (["AA", "Aa", "aa"] * 3, ["AA", "Aa", "aa"]),
        (["Y", "Y", "y", "N"], ["N", "Y"]),
        (["+", "-", "?"], ["+", "-"]),
        (list(range(15)), None),
        (["1,5", "2,5", "3,75"] * 5, None),
    ],
)
def test_the_task_and_its_classes(values, classes):
    found = Target.learn(pd.Series(values, name="y"), "auto").classes
    assert (found if found is None else found.tolist()) == classes


def test_kinds_of_column():
    rng, n = RNG(0), 200
    table = pd.DataFrame(
        {
            "customer_id": rng.integers(10**6, size=n),
            "store_id": rng.integers(4, size=n),
            "Phone": rng.integers(10**9, 10**10, size=n),
            "price": rng.integers(10**6, size=n),
            "mass index": rng.integers(15, 90, size=n),
            "Headline": [" ".join(rng.choice(list("ABCDEFG"), 5) + "x") for _ in range(n)],
            "token": [rng.bytes(8).hex() + "x" for _ in range(n)],
            "size": pd.Categorical(rng.integers(3, size=n)),
            "same": "a",
            "blank": None,
            "\u8bc4\u8bba": ["".join(map(chr, rng.integers(0x4E00, 0x4E40, 12))) for _ in range(n)],
        }
    )
    kinds = " ".join(column.kind for column in choose_columns(table, {}))
    assert kinds == "id category id number number text id category unused unused text"


def test_sparse_columns_stay_sparse_and_may_be_absent():
    X = sparse.random_array((40, 300), density=0.02, rng=RNG(0), format="csr")
    table = pd.DataFrame.sparse.from_spmatrix(X).rename(columns=str)
    matrix = to_matrix(table.iloc[:, :0:-1], choose_columns(table, {}), ())
    assert np.array_equal(matrix.toarray(), X.toarray() * (np.arange(300) > 0))


def test_scikit_learn_can_drive_it():
    table, model = passengers(80), TableSVM(task="classification", **QUICK)
    with pytest.raises(NotFittedError):
        model.predict(table)
    # The target is still among the columns, and must not be learnt from.
    assert "Survived" not in clone(model).fit(table, table["Survived"]).feature_names_in_
    X, y = table.drop(columns="Survived"), table["Survived"]
    assert cross_val_score(model, X, y, cv=2, scoring="roc_auc").min() > 0.75


def test_a_time_limit_still_gives_a_model():
    with pytest.warns(ConvergenceWarning):
        fitted = TableSVM("Survived", max_time=1e-3).fit(passengers())
    assert len(fitted.predict(passengers(7))) == 7


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"target": "survivd"}, "Did you mean 'Survived'"),
        ({"target": None}, "Name the column"),
        ({"target": "Name"}, "too many to be classes"),
        ({"target": "Booked"}, "holds dates"),
        ({"task": "regression"}, "in column 'Survived' is not a number"),
        ({"drop": "Survived"}, "is the target"),
        ({"drop": ["sex, age,Fare", 3, 7, 8]}, "no column is left"),
        ({"metric": "acuracy"}, "Did you mean 'accuracy'"),
        ({"metric": "mae"}, "not a metric for classification"),
        ({"class_weight": {"maybe": 2}}, "no class 'maybe'"),
        ({"target": "Fare", "class_weight": "balanced"}, "class weights need classes"),
    ],
)
def test_bad_choices(options, cause):
    with pytest.raises(ValueError, match=cause):
        TableSVM(**{"target": "Survived"} | options).fit(passengers(60))
