"""From the specs on a command line to their generated modules, in memory."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from guardgen.build.toolchain import as_portable
from guardgen.cli.terminal import CommandError, progress, report
from guardgen.emit import generate
from guardgen.emit.sources import Sources
from guardgen.errors import BuildError, SpecError
from guardgen.output.naming import module_name, refuse_shadowing
from guardgen.spec.load import load


def generate_all(
    given: Sequence[Path], backend: str, portable: bool = False
) -> list[Sources] | None:
    """The module of each spec, or None after reporting what is wrong with any of them."""
    if portable and backend != "c":
        raise CommandError("--portable is for the C back end", "add --backend c")
    # A link to a spec has a name of its own, and so a module of its own.
    paths = list({path.parent.resolve() / path.name: path for path in _spec_files(given)}.values())
    modules = []
    for number, path in enumerate(paths):
        try:
            with progress(f"generating from {path}"):
                spec = load(path)
                module = module_name(path, backend, earlier=paths[:number])
                sources = generate(spec, module=module, backend=backend, origin=path.name)
            refuse_shadowing(path, spec, sources)
            modules.append(as_portable(sources) if portable else sources)
        except (SpecError, BuildError, OSError) as error:
            report(error)
    return modules if len(modules) == len(paths) else None


def _spec_files(given: Sequence[Path]) -> Iterator[Path]:
    for path in given:
        if not path.is_dir():
            yield path
        elif inside := sorted([*path.glob("[!.]*.yaml"), *path.glob("[!.]*.yml")]):
            yield from inside
        else:
            raise BuildError(f"{path}: no .yaml or .yml file in this folder")
