"""Real launches. They run in a process of their own, which the recorder's driver is not in."""

import subprocess
import sys

import pytest
import torch
import triton
from triton_kernels import blocks, copy, tuned

import guardgen


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_results_on_a_gpu():
    subprocess.run([sys.executable, __file__], check=True)


def main():
    kernel = triton.heuristics({"n": lambda args: args["out"].numel()})(tuned(copy))
    source = torch.randn(1000, device="cuda")
    out = torch.empty_like(source)

    def is_copied_by(launch):
        source.normal_()
        launch()
        torch.cuda.synchronize()
        return out.equal(source)

    with guardgen.accelerate("triton", audit=True) as host:
        for _ in range(3):
            assert is_copied_by(lambda: kernel[blocks](out, source))
            host.wait()
        with torch.cuda.stream(torch.cuda.Stream()):
            assert is_copied_by(lambda: kernel[blocks](out, source))
        calls = host.report().calls
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            kernel[blocks](out, source)
        assert is_copied_by(graph.replay)
        assert (host.report().calls, host.report().fallbacks) == (calls + 1, 0)
        with pytest.raises(ValueError, match="cpu tensor"):
            kernel[blocks](out, source.cpu())


if __name__ == "__main__":
    main()
