"""`widemargin libsvm`. Its flags are LIBSVM's, which Typer cannot parse, so it passes them on."""

from importlib import import_module

import typer

from widemargin.cli.messages import BriefGroup, reporting

app = typer.Typer(cls=BriefGroup, help="LIBSVM's tools, with their flags and files.")

_TRAIN = """Train or cross-validate a model, as svm-train does.

\b
-s type      0 C-SVC (default), 1 nu-SVC, 2 one-class, 3 epsilon-SVR, 4 nu-SVR
-t kernel    0 linear, 1 polynomial, 2 RBF (default), 3 sigmoid, 4 precomputed
-d degree    of the polynomial (3)
-g gamma     of the kernel (1 / features)
-r coef0     of the kernel (0)
-c cost      C (1)
-n nu        nu (0.5)
-p epsilon   the tube's half-width (0.1)
-m size      of the cache, in MB (100)
-e tol       when to stop (0.001)
-h 0|1       whether to shrink (1)
-b 0|1       whether to fit probabilities (0)
-wi weight   multiplies C for class i, in C-SVC (1)
-v n         cross-validate in n folds, and write no model
-q           print nothing
"""
_PREDICT = """Predict a file, as svm-predict does.

\b
-b 0|1   whether to write probabilities (0)
-q       print nothing
"""
_SCALE = """Scale each feature to a range, as svm-scale does.

\b
-l lower         the features' lower limit (-1)
-u upper         their upper limit (1)
-y lower upper   scale the targets too
-s file          save the ranges
-r file          use saved ranges
"""
_GRID = """Search for C and gamma, as grid.py does.

\b
-log2c begin,end,step   the exponents of C, or null (-5,15,2)
-log2g begin,end,step   the exponents of gamma, or null (3,-15,-2)
-v n                    the number of folds (5)
-out file               where each point's score goes, or null (DATA_FILE.out)
-resume file            keep the points in an earlier output
The other flags of train also apply. The last line is the best C, gamma and score.
"""


def _add(name: str, files: str, text: str) -> None:
    # To LIBSVM, -h is shrinking.
    settings = {
        "allow_extra_args": True,
        "ignore_unknown_options": True,
        "help_option_names": ["--help"],
    }

    @app.command(name, help=text, context_settings=settings, options_metavar=f"[FLAGS] {files}")
    def run(context: typer.Context) -> None:
        with reporting(announces_compiling=name != "scale" and "-q" not in context.args):
            import_module(f"widemargin.libsvm.{name}").main(context.args)


_add("train", "TRAINING_FILE [MODEL_FILE]", _TRAIN)
_add("predict", "TEST_FILE MODEL_FILE OUTPUT_FILE", _PREDICT)
_add("scale", "DATA_FILE", _SCALE)
_add("grid", "DATA_FILE", _GRID)
