import torch

from guardgen.libraries import LIBRARIES


def test_torch_names_its_dtypes_as_listed():
    dtypes = {name: value for name, value in vars(torch).items() if isinstance(value, torch.dtype)}
    for name, dtype in dtypes.items():
        canonical = LIBRARIES["torch"].dtypes.aliases.get(name, name)
        assert canonical in LIBRARIES["torch"].dtypes
        assert str(dtype) == f"torch.{canonical}"
