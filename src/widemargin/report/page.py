"""Gathers the sections, and fills in the template, which escapes every value."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from widemargin.explain.display import count, short, titled
from widemargin.explain.fitted import Fitted, Rows
from widemargin.explain.rows import Assessment, assess
from widemargin.files import FileError, PathLike, check_output, replacing_text
from widemargin.report.evidence import hardest_rows, rank_features, was_trained_on
from widemargin.report.figures import MOST_POINTS, draw_figures
from widemargin.report.scores import certificate, score_sections
from widemargin.report.wording import describe

_TEMPLATES = Environment(
    loader=PackageLoader(__package__, ""),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def write_report(
    model: Any, X: Any, y: Any = None, *, path: PathLike, title: str | None = None
) -> None:
    """Write one HTML page that needs no other file, and runs no script.

    It has the scores beside the baseline, the confusion matrix or residuals, the boundary, the
    margins, the search map, feature importance, the hardest rows and the optimality certificate.

    Parameters
    ----------
    model : fitted estimator
        Any of widemargin's, or a Pipeline or search that ends in one.
    X, y
        Rows and their targets, as for `explain.margins`; best held out. The page shows the
        cells of the ten hardest.
    path : str or path
        The file to write.
    title : str, default=None
        The page's heading.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from widemargin import SVC, datasets
    >>> from widemargin.report import write_report
    >>> model = SVC().fit(*datasets.moons())
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "report.html")
    ...     write_report(model, *datasets.moons(random_state=1), path=path)
    ...     "Hardest rows" in path.read_text("utf-8")
    True
    """
    check_page_path(path)
    fitted = Fitted.of(model)
    write_page(fitted, fitted.read(X, y), path, title=title)


def check_page_path(path: PathLike, *inputs: PathLike) -> None:
    """Another ending would hide the page from browsers, and may be that of the user's data."""
    check_output(path, *inputs)
    if Path(path).suffix.lower() not in ("", ".htm", ".html"):
        raise FileError.at(path, "the output is a web page. Name it report.html.")


def write_page(
    fitted: Fitted, rows: Rows, path: PathLike, *, title: str | None = None, source: str = ""
) -> None:
    """`source` names the rows' file."""
    assessment = assess(fitted, rows)
    n_rows, table = len(rows.index), fitted.table
    usual = f"Predicting {short(titled(table.target_.name), 80)}" if table else "Model report"
    page = _TEMPLATES.get_template("page.html").render(
        gather(fitted, rows, assessment),
        figures=draw_figures(fitted, rows, assessment),
        title=title or usual,
        subject=count(n_rows, "row") + (f" of {short(source, 80)}" if source else ""),
        sampled=f" It shows a random {MOST_POINTS:,} of the rows." * (n_rows > MOST_POINTS),
    )
    with replacing_text(path) as file:
        file.write(page)


def gather(fitted: Fitted, rows: Rows, assessment: Assessment) -> dict[str, Any]:
    """Return everything on the page that is not a picture."""
    features = rank_features(fitted, rows)
    is_training_data = was_trained_on(fitted, rows, assessment)
    return {
        "task": fitted.problems.task,
        "facts": describe(fitted),
        "is_training_data": is_training_data,
        **score_sections(fitted, rows, assessment, is_training_data=is_training_data),
        "features": features,
        "hardest": hardest_rows(fitted, rows, assessment, features["order"] if features else ()),
        "certificate": certificate(fitted.problems),
    }
