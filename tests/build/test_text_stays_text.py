"""No string or name in a spec means anything to the code that is generated around it."""

import ast
import builtins
import json
import keyword
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pytest

import guardgen
from guardgen.emit import generate

TEXTS = [
    *("it's", 'say "x"', "'''\"\"\"", "*/ x /*", "// x", "end\\", "??/", "???/\n", "a??=b??)"),
    *("a\nb", "a\r\nb", "a\rb", "a\0b", "\x001", "\x0c\x1a\x85\u2028", "\\N{", "\\u", "\u202e"),
    *(
        "{{ 7 * 7 }}",
        "{% raw %}",
        "{# x",
        "%s %(a)d",
        "größe 大小 😀",
        "# fmt: off",
        "coding: nope",
    ),
    *("*\\\n/", "/*/*/", "type: ignore", " ", "0", "_"),
]
SURROGATES = ["\ud800", "a\udc00b"]
C_WORDS = """
    EOF INT_MAX K NULL PyObject Py_None I GG_MISS GG_STATE K_x args assert_ auto bool break_ case
    char check_f call_f const default done double entry enum errno extern gg_item gg_frames goto
    int64_t linux main offsetof register restrict size_t sizeof st_mtime state static stdin struct
    switch true typedef unix void volatile signature_f f_2 release_x x_2 größe 大小 大 Ω
""".split()  # noqa: SIM905


def probe():
    """A frame that needs most of what generated code has. `check_probe` knows its answers."""
    first = {
        "p_array": {"numpy": {"dtype": "float32", "shape": ["p_n", "p_n"]}},
        "p_dict": {
            "keys": ["a", "b"],
            '["a"]': {"type": "p_f.Fraction", "no_attr": "q", "repr": "Fraction(1, 2)"},
            '["b"]': {"each": {"in": [0.0, [1]]}, "len": "p_n", "lacks": [[2]], "truthy": True},
        },
    }
    entries = [{"guards": {"p_key": {"equals": key}}} for key in "abcd"]
    entries += [{"guards": {"p_key.real": {"isinstance": "p_b.int", "is_not": "p_f"}}}]
    entries += [{"where": "p_key.real > p_dict['b'][0:1][0]"}]
    distinct = ["p_array", "p_dict", "p_key"]
    signature = "(p_array, p_dict, p_key=(1, 2))"
    return {"signature": signature, "guards": first, "distinct": distinct, "entries": entries}


def check_probe(guards, /, **more):
    array, good = np.ones((2, 2), "float32"), {"a": Fraction(1, 2), "b": [0.0, [1]]}
    keys = ["a", "d", 1, 1.5, "e", -1.0]
    assert [guards.probe(array, good, key, **more) for key in keys] == [0, 3, 4, 5, None, None]
    assert guards.probe(array, {"a": Fraction(1, 2), "b": [-0.0, [1]]}, "a", **more) is None
    targets = {name: (lambda n: lambda *_, **__: n)(name) for name in guards.ENTRIES["probe"]}
    assert guards.dispatch("probe", targets)(array, good, "b", **more) == "entry_1"
    with pytest.raises(LookupError):
        guards.dispatch("probe", targets)(array, good, **more)
    with pytest.raises(ValueError, match="lack the entries"):
        guards.dispatch("probe", {})


def spec_with(frames=(), imports=(), **more):
    imports = ["fractions as p_f", "builtins as p_b", *imports]
    return {"imports": imports, "frames": {**dict(frames), "probe": probe()}, **more}


@pytest.fixture(scope="module")
def names():
    """Builtins, words of C, and every name that the probe's own module has."""
    spec = guardgen.loads(json.dumps(spec_with()))
    text = generate(spec, module="m", backend="python", origin="").files["m.py"]
    nodes = list(ast.walk(ast.parse(text)))
    found = {getattr(node, field, None) for node in nodes for field in ("id", "asname")}
    found |= {*filter(str.islower, dir(builtins)), *C_WORDS}
    found |= {"Any", "annotations", "Callable", "Mapping", "_Guards"}
    found |= {"_constants", "_unwrap", "_builtins", "_"}
    found -= {None, "bind", "dispatch", "ENTRIES", "probe", "p_f", "p_b", "p_n", *keyword.kwlist}
    found -= {"p_array", "p_dict", "p_key"}
    return sorted(name for name in found if not name.startswith("__"))


def test_names_of_frames(strict_build, names):
    names = [name for name in names if not name.startswith("_")]
    frames = {
        name: {"signature": "(p_key)", "where": f"p_key == {n}"} for n, name in enumerate(names)
    }
    guards = strict_build(spec_with(frames))
    check_probe(guards)
    assert list(guards.ENTRIES) == [*names, "probe"]
    for number, name in enumerate(names):
        assert (getattr(guards, name)(number), getattr(guards, name)(-1)) == (0, None), name


def test_names_of_parameters(strict_build, names):
    data = spec_with()
    frame = data["frames"]["probe"]
    frame["signature"] = f"(p_array, p_dict, p_key=(1, 2), *, {', '.join(names)})"
    frame["guards"] |= {name: {"equals": number} for number, name in enumerate(names)}
    check_probe(strict_build(data), **{name: number for number, name in enumerate(names)})


def test_names_of_symbols(strict_build, names):
    names = [name for name in names if name != "_"]
    data = spec_with()
    frame = data["frames"]["probe"]
    frame["signature"] = "(p_array, p_dict, p_key=(1, 2), *, p_lists)"
    frame["guards"] |= {f"p_lists[{n}]": {"len": name} for n, name in enumerate(names)}
    frame["where"] = [f"{name} == {n}" for n, name in enumerate(names)]
    check_probe(strict_build(data), p_lists=[[0] * n for n in range(len(names))])


def test_names_of_externs(strict_build, names):
    data = spec_with(externs=names)
    data["frames"]["probe"]["where"] = [f"{name} == {n}" for n, name in enumerate(names)]
    check_probe(strict_build(data, {name: number for number, name in enumerate(names)}))


def test_names_of_imports(strict_build, names):
    data = spec_with(imports=[f"math as {name}" for name in names])
    data["frames"]["probe"]["where"] = [f"{name}.pi > 3" for name in names]
    check_probe(strict_build(data))


def test_names_of_attributes(strict_build, names):
    data = spec_with()
    frame = data["frames"]["probe"]
    frame["signature"] = "(p_array, p_dict, p_key=(1, 2), *, gg)"
    frame["guards"] |= {f"gg.{name}": {"equals": n} for n, name in enumerate(names)}
    holder = SimpleNamespace(**{name: number for number, name in enumerate(names)})
    check_probe(strict_build(data), gg=holder)


def test_names_of_entries(strict_build):
    names = [*TEXTS, *C_WORDS]
    by_table = [{"name": name, "guards": {"x": {"equals": n}}} for n, name in enumerate(names)]
    in_turn = [{"name": name, "where": f"x <= {n}"} for n, name in enumerate(names)]
    frames = {"by_table": by_table, "in_turn": in_turn}
    guards = strict_build(
        {"frames": {name: {"signature": "(x)", "entries": e} for name, e in frames.items()}}
    )
    for frame in frames:
        assert guards.ENTRIES[frame] == tuple(names)
        assert list(map(getattr(guards, frame), range(len(names)))) == list(range(len(names)))


def test_strings_as_data(strict_build):
    entries = [{"guards": {"x": {"equals": text}}} for text in TEXTS]
    listed = {"x": {"each": {"in": TEXTS}, "contains": TEXTS}}
    frames = {
        "equals": {"signature": "(x)", "entries": entries},
        "listed": {"signature": "(x)", "guards": listed},
        "shown": {"signature": "(x)", "entries": [{"guards": {"x": {"repr": t}}} for t in TEXTS]},
    }
    guards = strict_build({"frames": frames})
    for number, text in enumerate(TEXTS):
        assert guards.equals(text) == number
        assert guards.shown(type("Shown", (), {"__repr__": lambda _, t=text: t})()) == number
        assert guards.equals(f"{text}!") is None
    assert (guards.listed(TEXTS), guards.listed(TEXTS[1:])) == (0, None)


def test_strings_in_expressions(strict_build):
    texts = TEXTS + SURROGATES
    defaults = ", ".join(f"d{n}={text!a}" for n, text in enumerate(texts))
    entries = [
        {
            "guards": {f"x[{text!a}]": {"is": f"table[{text!a}]", "each": {"equals": 1}}},
            "where": [f"d{n} == {text!a}", f"{text!a}.encode('utf-8', 'replace') != {b'*/'!a}"],
        }
        for n, text in enumerate(texts)
    ]
    frames = {"f": {"signature": f"(x, {defaults})", "entries": entries}}
    table = {text: [1] for text in texts}
    guards = strict_build({"externs": "table", "frames": frames}, {"table": table})
    for number, text in enumerate(texts):
        assert guards.f({text: table[text]}) == number
        assert guards.f({text: table[text]}, **{f"d{number}": "other"}) is None
