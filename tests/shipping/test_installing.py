"""guardgen as pip installs it, used from outside the checkout."""

import shlex
import shutil
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
CALL = """\
import guardgen, numpy
from generated.rows import scale_rows
x = numpy.ones((2, 8), "float32")
print(scale_rows(x, x[0]), scale_rows(x, x), guardgen.__file__)
"""


@pytest.fixture(scope="module")
def from_wheel(tmp_path_factory, pip):
    folder = tmp_path_factory.mktemp("wheel")
    pip("wheel", ROOT, "--wheel-dir", folder)
    pip("install", *folder.glob("*.whl"), "--target", folder / "site")
    return folder / "site"


@pytest.fixture(scope="module")
def from_git(tmp_path_factory, pip, run):
    """From a commit of the files as they are now, less those that git ignores."""
    folder = tmp_path_factory.mktemp("git")
    git = ("git", f"--git-dir={folder}/repository", "-c", "user.name=a", "-c", "user.email=a@b.c")
    run("git", "init", "--bare", folder / "repository")
    run(*git, "--work-tree=.", "add", "--all", cwd=ROOT)
    run(*git, "--work-tree=.", "commit", "--no-gpg-sign", "--message=All", cwd=ROOT)
    pip("install", f"git+file://{folder}/repository", "--target", folder / "site")
    return folder / "site"


@pytest.fixture(autouse=True)
def outside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "examples/rows.yaml", tmp_path)


@pytest.mark.parametrize("install", ["from_wheel", "from_git"])
def test_an_installed_copy_builds_guards(request, python_with, install):
    site = request.getfixturevalue(install)
    assert (site / "guardgen/py.typed").exists()
    for backend in ("python", "c"):
        python_with(site, site / "bin/guardgen", "build", "rows.yaml", "--backend", backend)
        assert python_with(site, "-c", CALL) == f"0 None {site}/guardgen/__init__.py\n"


def test_the_pre_commit_hooks(from_wheel, python_with):
    hooks = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    entries = {hook["id"]: shlex.split(hook["entry"]) for hook in hooks}
    for hook, status in [("guardgen-check", 1), ("guardgen-build", 0), ("guardgen-check", 0)]:
        program, *words = *entries[hook], ".", "-o", "out"
        python_with(from_wheel, from_wheel / "bin" / program, *words, status=status)
    assert Path("out/rows.py").exists()
