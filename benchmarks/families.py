"""Real architectures from their configs, at their real depth and a small width."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
import transformers as hf

WIDTH, HEADS, WORDS = 64, 4, 128
_SIZES = {"hidden_size": WIDTH, "intermediate_size": 2 * WIDTH, "num_attention_heads": HEADS}
_TEXT = _SIZES | {"vocab_size": WORDS}
_TOKENS = {"bos_token_id": 1, "eos_token_id": 2}


class Family(NamedTuple):
    make: Callable[[], torch.nn.Module]
    sample: Callable[[], dict[str, Any]]


def _words() -> dict[str, Any]:
    return {"input_ids": torch.randint(3, WORDS, (2, 16))}


def _pictures() -> dict[str, Any]:
    return {"pixel_values": torch.randn(2, 3, 64, 64)}


def _resnet() -> torch.nn.Module:
    widths = [16, 32, WIDTH, 2 * WIDTH]
    config = hf.ResNetConfig(
        embedding_size=16, hidden_sizes=widths, depths=[2] * 4, layer_type="basic"
    )
    return hf.ResNetForImageClassification(config)


def _gpt2() -> torch.nn.Module:
    return hf.GPT2LMHeadModel(
        hf.GPT2Config(n_embd=WIDTH, n_head=HEADS, vocab_size=WORDS, **_TOKENS)
    )


def _t5() -> torch.nn.Module:
    config = hf.T5Config(vocab_size=WORDS, d_model=WIDTH, d_kv=16, d_ff=WIDTH, num_heads=HEADS)
    return hf.T5EncoderModel(config)


def _encoder() -> torch.nn.Module:
    layer = torch.nn.TransformerEncoderLayer(WIDTH, HEADS, WIDTH, batch_first=True)
    return torch.nn.Sequential(
        torch.nn.Embedding(WORDS, WIDTH), torch.nn.TransformerEncoder(layer, 6)
    )


TUNED = {
    "ResNet-18": Family(_resnet, _pictures),
    "GPT-2": Family(_gpt2, _words),
    "BERT": Family(lambda: hf.BertModel(hf.BertConfig(**_TEXT)), _words),
    "Llama": Family(lambda: hf.LlamaForCausalLM(hf.LlamaConfig(**_TEXT)), _words),
}
OTHERS = {
    "ViT": Family(lambda: hf.ViTModel(hf.ViTConfig(image_size=64, **_SIZES)), _pictures),
    "T5 encoder": Family(_t5, _words),
    "ConvNeXt": Family(
        lambda: hf.ConvNextModel(hf.ConvNextConfig(hidden_sizes=[16, 32, WIDTH, WIDTH])), _pictures
    ),
    "nn.TransformerEncoder": Family(_encoder, lambda: {"input": _words()["input_ids"]}),
}
