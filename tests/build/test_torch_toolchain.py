import subprocess
import sys
from pathlib import Path

import torch

from guardgen.build.cache import compile_extension, load_extension
from guardgen.cli import main

TORCH_FOLDER = str(Path(torch.__file__).parent).encode()
TORCH_READER = """\
#include <Python.h>
#include <c10/core/DeviceType.h>
extern "C" long torch_answer() {
    return sizeof(GG_TORCH_BUILD) - 1 + 100 * c10::DeviceTypeName(c10::kCPU).size();
}
"""


def test_torch_reader_is_compiled_once_and_may_call_c10(c_sources, cache):
    for extra in (0, 1):
        sources = c_sources(
            f"torch_answer() + {extra}",
            prelude="long torch_answer(void);",
            shared={"guardgen_torch.cpp": TORCH_READER, "guardgen_numpy.h": f"// {extra}"},
            libraries=["torch"],
        )
        assert load_extension(sources).answer == 300 + len(torch.__version__) + extra
    assert (len(list(cache.glob("*/*.o"))), len(list(cache.glob("*/*.so")))) == (1, 2)
    assert TORCH_FOLDER in compile_extension(sources)


def test_the_example_compiles_without_warnings_and_names_no_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("CFLAGS", "-Wall -Wextra -Werror")
    spec = Path(__file__).parents[2] / "examples" / "model.yaml"
    assert main(["build", str(spec), "-o", str(tmp_path), "--backend", "c"]) == 0
    (extension,) = tmp_path.glob("*.so")
    assert TORCH_FOLDER not in extension.read_bytes()
    script = "import model; print(list(model.ENTRIES))"  # before torch is loaded
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path) == b"['forward']\n"


def test_a_portable_build_with_twins_compiles_without_warnings(tmp_path, monkeypatch):
    monkeypatch.setenv("CFLAGS", "-Wall -Wextra -Werror")
    checks = "{traced: true, dtype: y.dtype, channels_last: true, requires_grad: true, disjoint: y}"
    frame = f"{{signature: '(x, y)', guards: {{x: {{torch: {checks}}}}}, returns: x.stride(0)}}"
    (spec := tmp_path / "pair.yaml").write_text(f"frames: {{f: {frame}}}")
    assert main(["build", str(spec), "-o", str(tmp_path), "--backend", "c", "--portable"]) == 0
    assert main(["build", str(spec), "-o", str(tmp_path), "--backend", "c"]) == 0
