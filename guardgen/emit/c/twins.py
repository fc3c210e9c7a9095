"""The further files of a module with `traced: true`. guardgen.runtime.twins says what they do."""

from guardgen.emit import helpers, python
from guardgen.emit.namespace import Namespace
from guardgen.emit.templates import template, verbatim
from guardgen.spec.arrays import traced_frames

_PAIR = "guardgen_pair.h"


def twin_files(namespace: Namespace, module: str, origin: str) -> dict[str, str]:
    """Guards that are built in process get their twins there."""
    if not (frames := traced_frames(namespace.spec.frames)):
        return {}
    files = {_PAIR: verbatim(f"c/{_PAIR}")}
    if namespace.standalone:
        twins = Namespace(namespace.spec, standalone=True, is_twin=True)
        text = python.generate(twins, module, origin)[f"{module}.py"]
        used = [name for _, name, _ in twins.imported_helpers()]
        files[f"guardgen_twins_{module}.h"] = template("c/twins.h.jinja").render(
            origin=origin,
            python=text,
            frames=frames,
            needed=helpers.with_dependencies([*used, "add_twins"]),
        )
    return files
