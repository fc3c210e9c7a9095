"""The JSON Schema of an array check's fields."""

from typing import Any

from guardgen.libraries.library import Library
from guardgen.libraries.vocabulary import PLACEMENTS, Vocabulary
from guardgen.spec import arrays
from guardgen.spec.checks import Check

Schema = dict[str, Any]


def field_schema(kind: type[Check], library: Library) -> Schema | None:
    """None for a field that is written as other checks of its base class are."""
    other = {"type": "string", "pattern": rf"\.{kind.key}$"}
    match kind:
        case arrays.Dtype if library.dtypes:
            return {"anyOf": [_word(library.dtypes), other, _words(library.dtypes)]}
        case arrays.Device:
            kinds = library.devices.names
            return {"anyOf": [_word(Vocabulary(kinds, {}, f"({'|'.join(kinds)}):[0-9]+")), other]}
        case arrays.Placements:
            return {"anyOf": [_word(PLACEMENTS), _words(PLACEMENTS)]}
        case arrays.Aligned | arrays.DispatchKeys:
            return {"type": ["integer", "string"], "minimum": 1}
        case arrays.Disjoint:
            return {"type": ["string", "array"], "items": {"type": "string"}}
        case arrays.Mesh:
            return {"type": "array", "items": {"type": ["integer", "array"], "minimum": 0}}
    return None


def _words(vocabulary: Vocabulary) -> Schema:
    placeholder = {"type": "string", "pattern": r"\$"}
    return {"type": "array", "items": {"anyOf": [_word(vocabulary), placeholder]}}


def _word(vocabulary: Vocabulary) -> Schema:
    further = {"type": "string", "pattern": f"^({vocabulary.pattern})$"}
    listed = {"enum": list(vocabulary.names)}
    return {"anyOf": [listed, further]} if vocabulary.pattern else listed
