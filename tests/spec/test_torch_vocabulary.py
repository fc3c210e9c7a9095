import torch

from guardgen.spec.vocabulary import DTYPES


def test_torch_names_its_dtypes_as_listed():
    dtypes = {name: value for name, value in vars(torch).items() if isinstance(value, torch.dtype)}
    for name, dtype in dtypes.items():
        canonical = DTYPES["torch"].aliases.get(name, name)
        assert canonical in DTYPES["torch"]
        assert str(dtype) == f"torch.{canonical}"
