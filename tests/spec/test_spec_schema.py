"""The JSON Schema, under a real validator."""

import json

import jsonschema
import pytest
import yaml
from spec_samples import SAMPLES, with_body, with_checks

from guardgen.spec.checks import Equals
from guardgen.spec.load import loads
from guardgen.spec.schema import schema

VALIDATOR = jsonschema.Draft7Validator(json.loads(json.dumps(schema())))


def test_is_a_schema_with_descriptions():
    jsonschema.Draft7Validator.check_schema(schema())
    properties = schema()["definitions"]["checks"]["properties"]
    assert properties["equals"]["description"] == Equals.__doc__


@pytest.mark.parametrize("text", SAMPLES, ids=range(len(SAMPLES)))
def test_accepts_what_loads(text):
    as_editors_read_it = text.replace(" [0]:", " '[0]':")
    for spelling in (as_editors_read_it, loads(text).dumps()):
        assert list(VALIDATOR.iter_errors(yaml.safe_load(spelling))) == []


@pytest.mark.parametrize(
    "text",
    [
        "imports: []",
        "frames: {f: {}}",
        "frames: {}\nversion: 2",
        with_body("entries:"),
        with_body("entries: [{signature: (x)}]"),
        with_checks(".a: {equal: 1}"),
        with_checks("truthy: 1"),
        with_checks("numpy: {requires_grad: true}"),
        with_checks("torch: {dtype: half}"),
        with_checks("torch: {device: gpu}"),
    ],
)
def test_rejects_mistakes(text):
    assert not VALIDATOR.is_valid(yaml.safe_load(text))
