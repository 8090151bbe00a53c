import re
import subprocess
import sys

from typer.testing import CliRunner

from widemargin.cli.app import app


def test_the_demo():
    result = CliRunner().invoke(app, ["demo"])
    assert result.exit_code == 0
    assert float(re.search(r"Held-out accuracy: ([\d.]+)%", result.stdout)[1]) > 95
    assert "Support vectors:" in result.stdout
    assert len(re.findall(r"\d against \d\W+0\.\d+\W+optimal", result.stdout)) == 3


def test_help_loads_no_numerical_library():
    command = [sys.executable, "-X", "importtime", "-m", "widemargin", "--help"]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    assert "demo" in result.stdout
    assert "typer" in result.stderr
    assert not re.search("numba|sklearn", result.stderr)
