import subprocess
import sys
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples" / "specializer.py"


def test_the_example_compiles_only_when_it_must():
    output = subprocess.check_output([sys.executable, "-W", "error", EXAMPLE], text=True)
    assert output.splitlines() == [
        "#1: the first call",
        "#2: entry_0 missed: x.shape[0]: expected 8, got 16",
        "#3: entry_1 missed: x: expected dtype float32, got float64",
        "#4: entry_2 missed: G['BIAS']: expected 1.0, got 5.0 of type float",
    ]
