"""Runs the examples on a page of the manual, in order, in a folder with a copy of `examples/`.

| A block                                    | Is                                              |
|--------------------------------------------|-------------------------------------------------|
| that starts with a comment `# name.suffix` | saved as that file, and not run                 |
| `python`                                   | run, in one namespace for the page              |
| `pycon`, or `python` that starts with >>>  | run there too, and its output compared          |
| `console`                                  | run by a shell after each `$ `, output compared |
| `yaml` with `frames:`, saved or not        | a spec that both back ends must accept          |
| in any other language, such as `sh`        | not run                                         |
| on the line after `<!-- not run -->`       | not run                                         |

In expected output, `...` stands for any text. A page runs in a process of its own.
"""

import doctest
import linecache
import os
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import NamedTuple

import guardgen
from guardgen.emit import BACKENDS, generate

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

_FENCE = re.compile(r"^( *<!-- not run\b.*\n+)?( *)```(\w*)\n((?s:.*?))^\2```$", re.MULTILINE)
_COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
_FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


class Block(NamedTuple):
    language: str
    text: str
    line: int

    @property
    def file(self):
        named = re.match(r"# ([\w./-]+\.\w+)\n", self.text)
        return named and Path(named[1])


def blocks(page):
    text = page.read_text("utf-8")
    return [
        Block(fence[3], textwrap.dedent(fence[4]), text.count("\n", 0, fence.start(4)))
        for fence in _FENCE.finditer(text)
        if not fence[1]
    ]


def needs(page, library):
    """Whether the examples that run would import a library."""
    run = [block.text for block in blocks(page) if block.language in ("python", "pycon", "console")]
    return any(re.search(rf"\b(import|from) {library}\b", text) for text in run)


def check(page, folder):
    shutil.copytree(ROOT / "examples", folder / "examples")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        [sys.executable, __file__, page],
        cwd=folder,
        env=os.environ | {"PATH": path, "PYTHONUTF8": "1", "PYTHONUNBUFFERED": "1"},
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stdout + done.stderr


def _run_page(page):
    sys.path[0] = os.getcwd()
    names, status = {"__name__": "__main__"}, 0
    for block in blocks(page):
        place = f"{page.name}:{block.line}"
        if block.language == "yaml" and re.search(r"^frames:", block.text, re.MULTILINE):
            for backend in BACKENDS:
                generate(guardgen.loads(block.text, place), module="m", backend=backend, origin="")
        if block.file:
            block.file.parent.mkdir(parents=True, exist_ok=True)
            block.file.write_text(block.text, "utf-8")
        elif block.language == "console":
            for command, expected in _COMMAND.findall(block.text):
                status = _run_command(command, expected, status, place)
        elif block.language in ("python", "pycon") and block.text.startswith(">>>"):
            test = doctest.DocTestParser().get_doctest(block.text, {}, place, page.name, block.line)
            test.globs = names
            assert not doctest.DocTestRunner(optionflags=_FLAGS).run(test, clear_globs=False).failed
        elif block.language == "python":
            linecache.cache[place] = (0, None, block.text.splitlines(keepends=True), place)
            exec(compile(block.text, place, "exec"), names)


def _run_command(command, expected, last_status, place):
    script = f"(exit {last_status}); {command}"  # for `echo $?`
    done = subprocess.run(
        script, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8"
    )
    output = re.sub(r"(?m)^(generating|compiling|formatting) .*\.\.\.\n", "", done.stdout)
    is_right = doctest.OutputChecker().check_output(expected, output, _FLAGS)
    assert is_right and done.returncode in (0, 1), f"{place}: $ {command}\n{done.stdout}"
    return done.returncode


if __name__ == "__main__":
    _run_page(Path(sys.argv[1]))
