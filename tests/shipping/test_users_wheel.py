import zipfile
from pathlib import Path

SPEC = Path(__file__).parents[2] / "examples/rows.yaml"
CALL = """\
from mykernels.rows import scale_rows
import numpy
x = numpy.ones((2, 8), "float32")
print(scale_rows(x, x[0]), scale_rows(x, x))
"""


def test_setuptools_compiles_the_committed_source(users_wheel):
    wheel, output = users_wheel(0, SPEC.read_text(), CALL)
    assert output == "0 None\n"
    with zipfile.ZipFile(wheel) as archive:
        assert "mykernels/rows.pyi" in archive.namelist()
