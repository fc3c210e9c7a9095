"""Work that needs a process of its own."""

import os
import subprocess
import sys
from pathlib import Path


def output_of(function, *args):
    """Run a test module's function in a new interpreter, which has to end well and quietly."""
    folder = Path(__file__).parent
    script = f"import {function.__module__} as m; m.{function.__name__}(*{args!r})"
    path = os.pathsep.join(map(str, [folder, *folder.parents[:2]]))
    child = subprocess.run(
        [sys.executable, "-W", "error", "-X", "faulthandler", "-c", script],
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    assert (child.returncode, child.stderr) == (0, ""), (child.returncode, child.stderr)
    return child.stdout.split()
