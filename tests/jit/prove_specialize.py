"""`specialize` in front of `make_fx` and Numba, on code that was not written for it.

    python tests/jit/prove_specialize.py [NAME ...]

It needs transformers, peft and numba, and fails on a stale result, a refusal or a needless compile.
"""

import sys
import types
import warnings

import numpy as np
from mutations import OUTCOMES, prove

_SMALL = {"vocab_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "hidden_size": 16}
_WIDE = _SMALL | {"intermediate_size": 16}
MODELS = {  # the class of the configuration, its fields, and where the adapter goes
    "llama": ("LlamaConfig", _WIDE, ["q_proj", "v_proj"]),
    "qwen3": ("Qwen3Config", _WIDE | {"num_key_value_heads": 1, "head_dim": 8}, ["q_proj"]),
    "gpt2": ("GPT2Config", _SMALL | {"bos_token_id": 0, "eos_token_id": 0}, ["c_attn"]),
    "bert": ("BertConfig", _WIDE, ["query", "value"]),
    "t5": ("T5Config", _SMALL | {"d_kv": 8, "d_ff": 16, "num_decoder_layers": 1}, ["q", "v"]),
    "vit": ("ViTConfig", _WIDE | {"image_size": 8, "patch_size": 4}, "all-linear"),
}

KERNELS = {  # each defines `kernel` and `args`
    "polynomial": """
COEFFICIENTS = np.array([1.0, 2.0, 3.0])
def kernel(x):
    total = 0.0
    for coefficient in COEFFICIENTS:
        total = total * x + coefficient
    return total
args = (2.0,)
""",
    "stencil": """
WEIGHTS, EDGE = (0.25, 0.5, 0.25), 1.0
def kernel(x):
    out = np.full_like(x, EDGE)
    for i in range(1, len(x) - 1):
        out[i] = WEIGHTS[0] * x[i - 1] + WEIGHTS[1] * x[i] + WEIGHTS[2] * x[i + 1]
    return out
args = (np.arange(8.0) ** 2,)
""",
    "helpers": """
LIMIT = 3.0
@numba.njit
def softplus(x):
    return math.log1p(math.exp(x))
def kernel(x):
    return min(softplus(x), LIMIT) * math.pi + np.sqrt(x)
args = (4.0,)
""",
    "settings": """
settings = types.ModuleType("settings")
settings.steps, settings.rate, settings.table, settings.unused = 3, 0.5, np.arange(4.0), 0
def kernel(x):
    for step in range(settings.steps):
        x = x * settings.rate + settings.table[step]
    return x
args = (1.0,)
""",
    "closure": """
def make(scale, offsets):
    return lambda x, y: (x * scale + offsets).sum() + y.max()
state = make(2.0, np.ones(4))
kernel, args = state, (np.arange(4.0), np.arange(3.0))
""",
    "records": """
Point = collections.namedtuple("Point", "x y")
class Mode(enum.Enum):
    NEAR, FAR = 1, 2
ORIGIN, MODE, IS_SQUARED = Point(1.0, 2.0), Mode.FAR, True
def kernel(point):
    distance = (point.x - ORIGIN.x) ** 2 + (point.y - ORIGIN.y) ** 2
    return (distance if IS_SQUARED else math.sqrt(distance)) * (2 if MODE == Mode.FAR else 1)
args = (Point(4.0, 6.0),)
""",
}


def last_state(model, inputs):
    return model(**inputs).last_hidden_state


def traced(fn, model, inputs):
    from torch.fx.experimental.proxy_tensor import make_fx

    trace = make_fx(
        lambda inputs: fn(model, inputs), tracing_mode="fake", _allow_non_fake_inputs=True
    )
    graph = trace(inputs)
    return lambda model, inputs: graph(inputs)


def prove_model(name, **options):
    import peft
    import torch
    import transformers

    kind, fields, targets = MODELS[name]
    torch.manual_seed(0)
    base = transformers.AutoModel.from_config(getattr(transformers, kind)(**fields))
    adapter = peft.LoraConfig(
        r=2, target_modules=targets, init_lora_weights=False, fan_in_fan_out=name == "gpt2"
    )
    model = peft.get_peft_model(base, adapter).eval()
    tokens = torch.randint(1, 32, (1, 4))
    inputs = {"pixel_values": torch.randn(1, 3, 8, 8)} if name == "vit" else {"input_ids": tokens}
    if name == "t5":
        inputs["decoder_input_ids"] = tokens.clone()
    roots = dict(model.named_modules(prefix="model")) | {"config": base.config, "adapter": adapter}
    with torch.no_grad():
        return prove(last_state, (model, inputs), traced, roots, **options)


def prove_kernel(name, **options):
    import numba

    space = {"__name__": "kernels_under_proof", "np": np, "numba": numba}
    exec(f"import collections, enum, math, types\n{KERNELS[name]}", space)
    kernel = space["kernel"]
    cells = zip(kernel.__code__.co_freevars, kernel.__closure__ or (), strict=True)
    arrays = {name: c.cell_contents for name, c in cells if type(c.cell_contents) is np.ndarray}
    roots = {"cells": types.SimpleNamespace(**arrays)} if arrays else {}
    return prove(kernel, space["args"], lambda fn, *args: numba.njit(fn), roots, **options)


def main(names):
    warnings.filterwarnings("ignore", ".* keeps recompiling")
    print(*(f"{outcome}: {meaning}" for outcome, meaning in OUTCOMES.items()), sep="\n")
    print(f"\n{'':12}{'changes':>10}" + "".join(f"{outcome:>10}" for outcome in OUTCOMES))
    faults = []
    for name in names or [*MODELS, *KERNELS]:
        tally = (prove_model if name in MODELS else prove_kernel)(name, backend="c")
        counts = [tally.counts.total(), *(tally.counts[outcome] for outcome in OUTCOMES)]
        print(f"{name:12}" + "".join(f"{count:>10}" for count in counts), flush=True)
        faults += [f"{name}: {fault}" for fault in tally.faults]
    print(*faults, sep="\n")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
