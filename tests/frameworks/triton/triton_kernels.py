"""Small kernels. Each test gets new ones, with nothing compiled but Triton's files on the disk."""

import torch
import triton
import triton.language as tl

X, Y = torch.ones(256), torch.ones(256)


def fresh(kernel, **options):
    return triton.jit(kernel.fn, **options)


@triton.jit
def fill(out, value, BLOCK: tl.constexpr = 16):
    tl.store(out + tl.arange(0, BLOCK), value)


@triton.jit
def copy(out, source, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    if source is None:
        tl.store(out + at, 0, at < n)
    else:
        tl.store(out + at, tl.load(source + at, at < n), at < n)


@triton.jit
def anything(out, value):
    tl.store(out, 1)


@triton.jit
def any_constant(out, VALUE: tl.constexpr):
    tl.store(out, 1)


def tuned(kernel, key=("n",), **options):
    configs = [
        triton.Config({"BLOCK": 32}, num_warps=1),
        triton.Config({"BLOCK": 64}, num_warps=2, num_stages=1, maxnreg=64),
    ]
    return triton.autotune(configs, list(key), **options)(kernel)


def blocks(meta):
    return (triton.cdiv(meta["n"], meta["BLOCK"]),)
