"""Each row of the table in docs/dynamo.md, in a real program, against stock guards."""

import functools
import re
import tempfile
from pathlib import Path

import pytest
import torch
from torch._C._dynamo import guards as native
from torch_hosting import fresh_dynamo, ignoring_torchs_warnings, same_as_stock  # noqa: F401
from torch_stories import STORIES

import guardgen
from guardgen.hosts.dynamo import recording
from guardgen.hosts.patching import wrapped

pytestmark = ignoring_torchs_warnings

PAGE = (Path(__file__).parents[2] / "docs" / "dynamo.md").read_text()
ROWS = re.findall(r"^\| `(\w+)` \|", PAGE.partition("## Leaves")[2], re.M)


@functools.cache
def kinds_in(name):
    """Play a story, and give the kinds of leaf and accessor that its trees had."""
    story, config = STORIES[name]
    kinds = set()

    def note(verify, tree):
        for manager in tree.managers.values():
            kinds.add(manager.accessor.name)
            kinds.update(type(leaf).__name__ for leaf in manager.native.get_leaf_guards())
        verify(tree)

    with torch._dynamo.config.patch(config), wrapped(recording.Recording, "verify", note):
        _, host = same_as_stock(story)
    with tempfile.TemporaryDirectory() as folder:
        for path in host.export(folder):
            assert path.read_text().endswith(guardgen.load(path).dumps())
    return kinds


@pytest.mark.parametrize("name", STORIES)
def test_the_same_graphs_run_as_with_stock_guards(name):
    assert kinds_in(name)


def kinds_in_torch():
    classes = [kind for kind in vars(native).values() if isinstance(kind, type)]
    leaves = {kind.__name__ for kind in classes if issubclass(kind, native.LeafGuard)}
    accessors = {name for name in dir(native.DictGuardManager) if name.endswith("_manager")}
    return sorted((leaves | accessors) - {"LeafGuard", "RelationalGuard"})


@pytest.mark.parametrize("kind", kinds_in_torch())
def test_the_tables_and_a_story_have_the_kind(kind):
    assert kind in ROWS
    is_unreached = (
        kind in ("func_defaults_manager", "type_dict_manager") and torch.__version__ < "2.13"
    )
    assert is_unreached or any(kind in kinds_in(name) for name in STORIES)
