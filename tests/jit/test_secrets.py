"""The value of an environment variable is in nothing that is printed, logged or exported."""

import logging
import os
from dataclasses import dataclass

import pytest
from specialising import baking, specialised

import guardgen


@dataclass
class Account:
    token: str


@pytest.mark.parametrize("padding", ["", "\\made-up" * 40], ids=["short", "long"])
@pytest.mark.parametrize(
    ("fn", "argument"),
    [
        (lambda _: os.environ.get("TOKEN"), lambda token: None),
        (lambda _: os.getenv("TOKEN"), lambda token: None),
        (lambda _: os.environb[b"TOKEN"], lambda token: None),
        (lambda _: dict(os.environ), lambda token: None),
        (repr, lambda token: token),
        (repr, lambda token: ("Bearer " + token, 1)),
        (repr, lambda token: {token: 1}),
        (repr, lambda token: os.environ.copy()),
        (repr, str.encode),
        (repr, Account),
    ],
)
def test_a_value_is_guarded_and_never_shown(fn, argument, padding, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG, "guardgen")
    kernel, texts = specialised(lambda x: fn(x), baking), []
    for token in (f"made-up-first{padding}", f"made-up-second{padding}"):
        monkeypatch.setenv("TOKEN", token)
        value = argument(token)
        assert kernel(value) == kernel(value) == fn(value)
        texts.append(guardgen.capture(kernel.__wrapped__, value)[0].dumps())
    assert kernel.cache.compiles == 2
    texts += map(str, [*kernel.cache.entries, *kernel.cache.recompiles, caplog.text])
    assert [text for text in texts if "made-up" in text] == []


def test_a_short_value_that_is_read_is_not_shown(monkeypatch):
    kernel = specialised(lambda: os.environ.get("PIN"), baking)
    for pin in ("qz17", "qz18"):
        monkeypatch.setenv("PIN", pin)
        assert kernel() == pin
    assert "qz1" not in "".join(map(str, [*kernel.cache.entries, *kernel.cache.recompiles]))
