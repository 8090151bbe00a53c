"""The commands and their options. Each imports its work only when it runs."""

import atexit
import gc
from pathlib import Path
from typing import Annotated, Any

import typer

from widemargin.cli import libsvm, options
from widemargin.cli.messages import BriefGroup, reporting

app = typer.Typer(
    cls=BriefGroup,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)
app.add_typer(libsvm.app, name="libsvm")


@app.callback()
def main(version: options.Version = False) -> None:
    """Support vector machines that are exact and fast."""
    # Collecting garbage among the libraries' modules would take a fifth of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)


@app.command()
def demo(output: options.ReportOutput = Path("widemargin-demo.html")) -> None:
    """Tune and test on the wine data that scikit-learn bundles, and write a report."""
    with reporting():
        from widemargin.cli.demo import run_demo

        run_demo(output)


@app.command()
def train(
    context: typer.Context,
    data: options.Data,
    target: options.Target = None,
    output: options.ModelOutput = None,
    as_json: options.Json = False,
    task: options.Task = options.TaskName.auto,
    drop: options.Drop = None,
    text: options.Text = None,
    category: options.Category = None,
    number: options.Number = None,
    metric: options.Metric = None,
    class_weight: options.ClassWeight = None,
    kernel: options.Kernel = options.KernelName.auto,
    cost: options.Cost = None,
    gamma: options.Gamma = None,
    landmarks: options.Landmarks = None,
    max_time: options.MaxTime = None,
    scheduler: options.Scheduler = None,
    header: options.Header = None,
    sheet: options.Sheet = None,
    delimiter: options.Delimiter = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    day_first: options.DayFirst = None,
    missing: options.Missing = None,
) -> None:
    """Tune a model on a table, and score it on rows that it never saw.

    DATA may be a quoted pattern, such as 'parts/*.parquet'.
    """
    with reporting(data):
        from widemargin.cli.train import parse_class_weight, run_train

        choices: dict[str, Any] = {"task": task.value, "kernel": kernel.value, "metric": metric}
        choices |= {"C": cost, "gamma": options.number_or_word(gamma), "max_time": max_time}
        choices |= {"drop": drop, "text": text, "category": category, "number": number}
        choices["landmarks"] = "auto" if landmarks is None else landmarks
        run_train(
            data,
            target,
            output,
            options.for_reading(context),
            choices | {"class_weight": parse_class_weight(class_weight)},
            as_json=as_json,
            scheduler=scheduler,
        )


@app.command()
def predict(
    context: typer.Context,
    model: options.Model,
    data: options.Data,
    output: options.TableOutput = None,
    proba: Annotated[bool, typer.Option("--proba", help="Add each class's probability.")] = False,
    header: options.Header = None,
    sheet: options.Sheet = None,
    delimiter: options.Delimiter = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    day_first: options.DayFirst = None,
    missing: options.Missing = None,
) -> None:
    """Write a prediction for each row of a table."""
    with reporting(data):
        from widemargin.cli.apply import run_predict

        run_predict(model, data, output, options.for_reading(context), probabilities=proba)


@app.command()
def evaluate(
    context: typer.Context,
    model: options.Model,
    data: options.Data,
    as_json: options.Json = False,
    header: options.Header = None,
    sheet: options.Sheet = None,
    delimiter: options.Delimiter = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    day_first: options.DayFirst = None,
    missing: options.Missing = None,
) -> None:
    """Score a model on a table that has the true values."""
    with reporting(data):
        from widemargin.cli.apply import run_evaluate

        run_evaluate(model, data, options.for_reading(context), as_json=as_json)


@app.command()
def report(
    context: typer.Context,
    model: options.Model,
    data: options.Data,
    output: options.ReportOutput,
    header: options.Header = None,
    sheet: options.Sheet = None,
    delimiter: options.Delimiter = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    day_first: options.DayFirst = None,
    missing: options.Missing = None,
) -> None:
    """Write a page that shows how well a model does on a table, and why."""
    with reporting(data):
        from widemargin.cli.report import run_report

        run_report(model, data, output, options.for_reading(context))


@app.command()
def workbook(
    context: typer.Context,
    data: options.Data,
    output: options.WorkbookOutput,
    target: options.Target = None,
    positive: options.Positive = None,
    keep: options.Keep = None,
    drop: options.Drop = None,
    sample: options.Sample = None,
    cost: options.FirstCost = 1.0,
    learning_rate: options.LearningRate = None,
    steps: options.Steps = 100,
    standardise: options.Standardise = True,
    header: options.Header = None,
    sheet: options.Sheet = None,
    delimiter: options.Delimiter = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    day_first: options.DayFirst = None,
    missing: options.Missing = None,
) -> None:
    """Write an Excel file in which a linear SVM trains by live formulas.

    It holds two classes, and up to 2,000 rows and 20 features.
    """
    with reporting(data):
        from widemargin.cli.workbook import run_workbook

        choices: dict[str, Any] = {"positive": positive, "keep": keep, "drop": drop}
        choices |= {"sample": sample, "C": cost}
        choices |= {"learning_rate": learning_rate, "steps": steps, "standardise": standardise}
        run_workbook(data, target, output, options.for_reading(context), choices)


@app.command()
def warmup() -> None:
    """Compile now what later runs would, as for a container image."""
    with reporting():
        from widemargin.cli.warmup import run_warmup

        run_warmup()
