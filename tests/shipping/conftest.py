import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from guardgen.cli import main

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def run():
    """Runs a command and gives its output."""

    def run(*command, status=0, **options):
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="session")
def pip(run):
    """Runs pip with what is installed here, so that it needs no index."""
    offline = ("--no-deps", "--no-build-isolation", "--no-index", "--no-cache-dir", "--quiet")
    return lambda *words: run(sys.executable, "-m", "pip", *words, *offline)


@pytest.fixture(scope="session")
def python_with(run):
    """Runs Python with a folder of packages before this one's, but with no editable guardgen."""

    def python(site, *arguments, **options):
        path = [str(site), sysconfig.get_path("purelib"), sysconfig.get_path("platlib")]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(path)}
        return run(sys.executable, "-S", *arguments, env=environment, **options)

    return python


@pytest.fixture
def users_wheel(tmp_path, pip, python_with):
    """Follows a recipe of the manual. Gives the wheel, and what a script prints once it is in."""
    manual = (ROOT / "docs/shipping.md").read_text("utf-8")

    def follow(recipe, spec, script):
        project, package = tmp_path / "project", tmp_path / "project/mykernels"
        package.mkdir(parents=True)
        (package / "__init__.py").touch()
        for name, place in (("pyproject.toml", 0), ("setup.py", recipe)):
            blocks = re.findall(rf"(?s)```\w+\n# {name}\n(.*?)```", manual)
            (project / name).write_text(blocks[place])
        (project / "rows.yaml").write_text(spec)
        command = ["build", f"{project}/rows.yaml", "-o", str(package), "--backend", "c"]
        assert main([*command, "--portable"]) == 0
        next(package.glob("*.so")).unlink()  # as in a clean checkout
        pip("wheel", project, "--wheel-dir", tmp_path)
        shutil.rmtree(project)
        (wheel,) = tmp_path.glob("*.whl")
        pip("install", wheel, "--target", tmp_path / "site")
        script = f"import sys; sys.modules['guardgen'] = None; {script}"
        return wheel, python_with(tmp_path / "site", "-c", script, cwd=tmp_path)

    return follow
