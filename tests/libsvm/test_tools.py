"""The tools against real LIBSVM, through its official Python package."""

import re

import numpy as np
import pytest
import samples
from commands import refusal, run
from libsvm import svmutil
from sklearn.datasets import dump_svmlight_file, load_svmlight_file
from sklearn.metrics import log_loss
from sklearn.preprocessing import MinMaxScaler


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_files(kind):
    """Write "train" and "test". Labels do not first appear in their sorted order."""
    if kind == "curve":
        X, y = samples.curve(260)
    else:
        X, codes = samples.classes(260, 2 if kind == "two" else 4)
        y = np.array([1, -1] if kind == "two" else [7, -2, 30, 0])[codes]
    X = np.where(np.abs(X) < 0.3, 0, X).round(4) / 2
    dump_svmlight_file(X[:200], y[:200], "train", zero_based=False)
    dump_svmlight_file(X[200:], y[200:], "test", zero_based=False)
    return X, y


def write_kernel_files():
    X, y = write_files("many")
    serials = np.random.default_rng(0).permutation(200)
    for name, rows in ("train", serials), ("test", range(200, 260)):
        with open(name, "w") as file:
            for row in rows:
                values = (f"{at}:{value:.12g}" for at, value in enumerate(X[:200] @ X[row], 1))
                print(y[row], f"0:{row + 1}", *values, file=file)


def their_model(flags):
    problem = svmutil.svm_problem(*svmutil.svm_read_problem("train"), isKernel="-t 4" in flags)
    result = svmutil.svm_train(problem, f"-q {flags}")
    if "-v" in flags:
        return result
    svmutil.svm_save_model("theirs", result)  # which points into the problem's memory
    return svmutil.svm_load_model("theirs")


def their_predictions(model, flags=""):
    return svmutil.svm_predict(*svmutil.svm_read_problem("test"), model, f"-q {flags}")


def our_predictions(model, *flags):
    printed = run("libsvm", "predict", *flags, "test", model, "out").stdout
    with open("out") as file:
        lines = [line for line in file if not line.startswith("label")]
    return np.loadtxt(lines, ndmin=2), printed


CASES = [
    ("two", ""),
    ("two", "-c 5 -w1 3 -w-1 0.5 -w1 2"),
    ("many", "-g 0.4 -w30 4 -h 0 -m 1"),
    # LIBSVM's Python package overruns its buffer of scores for nu-SVC with more classes.
    ("two", "-s 1 -n 0.4 -t 1 -d 2 -r 1 -w1 9"),
    ("two", "-t 3 -g 0.02 -r -0.5"),
    ("many", "-t 0"),
    ("kernel", "-t 4"),
    ("two", "-s 2 -n 0.2"),
    ("curve", "-s 3 -p 0.2 -c 3"),
    ("curve", "-s 4 -n 0.3"),
]


@pytest.mark.parametrize(("kind", "flags"), CASES)
def test_models_pass_both_ways(kind, flags):
    write_kernel_files() if kind == "kernel" else write_files(kind)
    flags += " -e 1e-7"
    theirs = their_model(flags)
    expected, (accuracy, error, correlation), scores = their_predictions(theirs)

    printed = run("libsvm", "train", *flags.split(), "train").stdout
    ours = svmutil.svm_load_model("train.model")
    assert f"Total nSV = {theirs.get_nr_sv()}" in printed
    assert (ours.get_svm_type(), ours.get_nr_class()) == (
        theirs.get_svm_type(),
        theirs.get_nr_class(),
    )
    assert ours.get_labels() == theirs.get_labels()
    assert np.array(their_predictions(ours)[2]) == pytest.approx(np.array(scores), abs=2e-4)

    for name in "theirs", "train.model":
        predicted, printed = our_predictions(name)
        assert predicted[:, 0] == pytest.approx(expected, abs=1e-5)
        figures = [float(each) for each in re.findall(r"= ([\d.]+)", printed)]
        assert figures == pytest.approx(
            [error, correlation] if kind == "curve" else [accuracy], 1e-4
        )


@pytest.mark.parametrize(("kind", "flags"), [("two", ""), ("many", "-s 1"), ("two", "-s 2")])
def test_probabilities_pass_both_ways(kind, flags):
    _, y = write_files(kind)
    their_model(f"{flags} -b 1")
    run("libsvm", "train", *flags.split(), "-b", "1", "train", "ours")
    found = {}
    for name in "theirs", "ours":
        model = svmutil.svm_load_model(name)
        labels, _, found[name] = their_predictions(model, "-b 1")
        written = our_predictions(name, "-b", "1")[0]
        assert written == pytest.approx(np.column_stack([labels, found[name]]), abs=1e-5)
    if flags == "-s 2":
        assert np.abs(np.subtract(found["ours"], found["theirs"])).mean() < 0.02
    else:
        order = np.argsort(model.get_labels())
        ours, theirs = (log_loss(y[200:], np.array(found[n])[:, order]) for n in ("ours", "theirs"))
        assert ours == pytest.approx(theirs, rel=0.1)


def test_the_noise_of_a_regression():
    write_files("curve")
    run("libsvm", "train", "-s", "3", "-b", "1", "train", "ours")
    sigma = svmutil.svm_load_model("ours").get_svr_probability()
    assert sigma == pytest.approx(their_model("-s 3 -b 1").get_svr_probability(), rel=0.1)
    assert f"sigma={sigma:g}" in our_predictions("ours", "-b", "1")[1]


@pytest.mark.parametrize(("kind", "flags"), [("two", "-c 9"), ("curve", "-s 3")])
def test_leaving_one_out_needs_no_random_folds(kind, flags):
    X, y = write_files(kind)
    dump_svmlight_file(X[:30], y[:30], "train", zero_based=False)
    printed = run("libsvm", "train", *flags.split(), "-v", "30", "train").stdout
    assert float(re.search(r"= ([\d.]+)", printed)[1]) == pytest.approx(
        their_model(f"{flags} -v 30"), 2e-3
    )


def test_features_that_only_one_file_has(tmp_path):
    (tmp_path / "train").write_text("1 1:1 2000000000:1\n2 3:1\n1 1:2\n2 3:2 # a comment\n\n")
    (tmp_path / "test").write_text("0 1:1 2:1.5\n0\n0 3:1 2000000001:0.5\n")
    run("libsvm", "train", "-s", "3", "-g", "0.5", "train", "ours")
    expected = their_predictions(svmutil.svm_load_model("ours"))[0]
    assert our_predictions("ours")[0][:, 0] == pytest.approx(expected, abs=1e-12)


def test_training_data_of_one_class(tmp_path):
    (tmp_path / "train").write_text("5 1:1\n5 1:2\n")
    (tmp_path / "test").write_text("5 1:3\n4 1:0\n")
    assert "only one class" in run("libsvm", "train", "train", "ours").stderr
    their_model("")
    assert their_predictions(svmutil.svm_load_model("ours"))[0] == [5, 5]
    assert "50% (1/2)" in our_predictions("theirs")[1]


def test_scaling_uses_the_training_ranges():
    X, y = write_files("curve")
    run("libsvm", "scale", "-l", "0", "-u", "3", "-y", "-1", "1", "-s", "range", "train")
    with open("scaled", "w") as file:
        file.write(run("libsvm", "scale", "-r", "range", "test").stdout)
    scaled, targets = load_svmlight_file("scaled")
    assert scaled.toarray() == pytest.approx(
        MinMaxScaler((0, 3)).fit(X[:200]).transform(X[200:]), abs=1e-5
    )
    assert targets == pytest.approx(2 * (y[200:] - y[:200].min()) / np.ptp(y[:200]) - 1)


def test_scaling_writes_what_svm_scale_does(tmp_path):
    """The expected text is from svm-scale 3.24."""
    (tmp_path / "train").write_text("+1 1:2 2:7 4:-1\n-1 1:3 2:7\n2 1:5 2:7 4:1\n")
    (tmp_path / "test").write_text("1 1:8 3:1\n1 4:0.5\n")
    scaled = run("libsvm", "scale", "-s", "range", "train").stdout
    assert scaled == "1 1:-1 4:-1 \n-1 1:-0.333333 \n2 1:1 4:1 \n"
    assert (tmp_path / "range").read_text() == "x\n-1 1\n1 2 5\n4 -1 1\n"
    result = run("libsvm", "scale", "-r", "range", "test")
    assert result.stdout == "1 1:3 \n1 1:-2.33333 4:0.5 \n"
    assert "feature 3" in result.stderr


def test_scaling_writes_no_infinity(tmp_path):
    (tmp_path / "wild").write_text("1 1:-1e308\n1 1:1\n2 1:2\n")
    (tmp_path / "tame").write_text("1 1:1\n2 1:2\n")
    (tmp_path / "range").write_text("x\n-1e308 1\n1 0 9\n")
    assert "overflows" in refusal("libsvm", "scale", "wild")
    assert "overflows" in refusal("libsvm", "scale", "-r", "range", "tame")


@pytest.mark.parametrize(("kind", "flags"), [("many", "-w7 2"), ("curve", "-s 3")])
def test_the_grid_agrees_with_cross_validation(kind, flags, tmp_path):
    write_files(kind)
    shared = *flags.split(), "-v", "3", "-e", "1e-5"
    *_, best = run(
        "libsvm", "grid", "-log2c", "-1,3,4", "-log2g", "0,-2,-2", *shared, "train"
    ).stdout.splitlines()
    rates = {}
    for line in (tmp_path / "train.out").read_text().splitlines():
        c, g, rate = map(float, re.findall(r"=(\S+)", line))
        printed = run("libsvm", "train", "-c", 2**c, "-g", 2**g, *shared, "train").stdout
        assert rate == pytest.approx(float(re.search(r"= ([\d.]+)", printed)[1]), 1e-4)
        rates[rate] = f"{2**c} {2**g} {rate}"
    assert len(rates) == 4
    assert best == rates[min(rates) if kind == "curve" else max(rates)]


def test_a_resumed_grid_keeps_its_points(tmp_path):
    write_files("two")
    (tmp_path / "train.out").write_text("log2c=1.0 rate=99.9\n")
    printed = run("libsvm", "grid", "-log2c", "1,3,2", "-log2g", "null", "-resume", "train").stdout
    assert printed.endswith("\n2.0 99.9\n")
    assert len((tmp_path / "train.out").read_text().splitlines()) == 2


@pytest.mark.parametrize(
    ("line", "flags", "cause"),
    [
        ("1 2:1 1:1", "", "line 3: index 1 follows 2"),
        ("1 1:1 1:1", "", "line 3: index 1 follows 1"),
        ("1 1:x", "", "line 3: '1:x'"),
        ("1 1:1,5", "", "line 3: '1:1,5'"),
        ("1 1:nan", "", "line 3: '1:nan'"),
        ("1 1: 2:", "", "line 3: '1:'"),
        ("1 2 3", "", "line 3: '2'"),
        ("1 -1:3", "", "line 3: '-1:3'"),
        ("1:1 2:1", "", "line 3: the label '1:1'"),
        ("1.5 1:1", "", "line 3: a class label must be a whole number"),
        ("1 1:3", "-t 4", "line 1: with -t 4"),
        ("1 1:3", "-s 1 -n 0.9", "at most -n 0.6666"),
        ("1 1:3", "-c 0", "-c takes a positive number"),
        ("1 1:3", "-s 5", "-s takes 0 to 4"),
        ("1 1:3", "-x 1", "no flag -x"),
        ("1 1:3", "extra", "Name the files"),
    ],
)
def test_bad_training_input(tmp_path, line, flags, cause):
    (tmp_path / "train").write_text(f"1 1:1\r\n2 1:2\r\n{line}\r\n", newline="")
    assert cause in refusal("libsvm", "train", *flags.split(), "train", "model")
    assert not (tmp_path / "model").exists()


def test_bad_input_to_predict_leaves_the_output(tmp_path):
    write_files("two")
    run("libsvm", "train", "train", "model")
    (tmp_path / "out").write_text("earlier")
    text = (tmp_path / "model").read_text()
    damaged = {
        "support vectors are there": text[: text.rindex("\n", 0, -1)],
        "'gamma' is missing": re.sub("gamma.*\n", "", text),
        "'nr_sv' is wrong": text.replace("nr_sv ", "nr_sv 1"),
        "not a LIBSVM model": (tmp_path / "train").read_text(),
    }
    for cause, content in damaged.items():
        (tmp_path / "bad").write_text(content)
        assert cause in refusal("libsvm", "predict", "test", "bad", "out")
    assert "-b 1" in refusal("libsvm", "predict", "-b", "1", "test", "model", "out")
    assert "replace an input" in refusal("libsvm", "predict", "test", "model", "model")
    assert "absent: No such file" in refusal("libsvm", "predict", "absent", "model", "out")
    assert (tmp_path / "out").read_text() == "earlier"
