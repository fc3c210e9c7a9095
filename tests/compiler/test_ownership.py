"""The cleanup pass, and the verifier that would catch its mistakes."""

import dataclasses

import pytest

import guardgen
from guardgen.emit import c, generate
from guardgen.lower import ir
from guardgen.lower.cleanup import add_cleanup
from guardgen.lower.verify import OwnershipError, verify
from guardgen.names import Names
from guardgen.plan import ops

X = ir.Variable("x", is_parameter=True)
A, B, SLOT = ir.Variable("a"), ir.Variable("b"), ir.Variable("slot", is_slot=True)


def read(owner, variable, **more):
    return ir.Assign(ops.ATTR(owner.term, data=variable.name), variable, **more)


def is_none(variable, **more):
    return ir.Test(ops.is_type(variable.term, "NoneType"), **more)


def hit(entry=0):
    return ir.Hit(ops.literal(entry))


def function(*body, slots=()):
    return ir.Function("f", ir.Role.FRAME, "f", [X], list(body), list(slots))


def listing(*body, slots=()):
    cleaned = add_cleanup(function(*body, slots=slots), Names(lambda name: False))
    verify(cleaned)
    lines = []
    for statement in cleaned.body:
        subject = getattr(statement, "variable", None) or getattr(statement, "label", None)
        failure = getattr(statement, "on_failure", None)
        words = [
            type(statement).__name__,
            subject and subject.name,
            failure and f"else {failure.name}",
        ]
        lines.append(" ".join(filter(None, words)))
    return lines + [f"{rung.name} then {rung.next.name}" for rung in cleaned.rungs]


def test_a_reference_is_released_after_its_last_use_and_on_each_failure():
    assert listing(read(X, A), read(A, B), is_none(B), is_none(X), hit()) == [
        "Assign a else done",
        "Assign b else release_a",
        "Test else release_b",
        "Release b",
        "Release a",
        "Test else done",
        "Hit",
        "Place done",
        "Return",
        "release_a then done",
        "release_b then release_a",
    ]


def test_a_block_releases_only_its_own_and_passes_an_exception_on():
    block = ir.Block("first", [read(A, B), is_none(B), hit(0)])
    assert listing(read(X, A), block, is_none(A), hit(1)) == [
        "Assign a else done",
        "Assign b else past_first",
        "Test else release_b",
        "Release b",
        "Release a",
        "Hit",
        "Place past_first",
        "Leave release_a",
        "Test else release_a",
        "Release a",
        "Hit",
        "Place done",
        "Return",
        "release_b then past_first",
        "release_a then done",
    ]


def test_a_slot_is_released_on_every_way_out():
    lines = listing(*ir.fill(SLOT, [], ops.ATTR(X.term, data="a")), hit(), slots=[SLOT])
    assert lines[-5:] == ["Release slot", "Hit", "Place done", "Release slot", "Return"]


def faulty():
    done = ir.Label("done")
    end = [ir.Place(done), ir.Return()]
    take = read(X, A, on_failure=done)
    yield "leaks at a return", [take, hit(), *end]
    yield "released when it is not held", [take, ir.Release(A), ir.Release(A), hit(), *end]
    yield (
        "used when it is not held",
        [take, ir.Release(A), is_none(A, on_failure=done), hit(), *end],
    )
    yield "held on only one", [take, is_none(A, on_failure=done), ir.Release(A), hit(), *end]
    yield "leaks when it is assigned again", [take, read(X, A, on_failure=ir.Label("a", A, done))]
    yield "only borrowed", [ir.Assign(X.term, A), ir.Release(A), hit()]
    yield "nowhere to go", [read(X, A), ir.Release(A), hit()]
    yield "does not follow", [take, ir.Release(A), hit()]
    yield "without a return", [ir.Comment("nothing")]
    unnamed = ir.Test(ops.TRUTH(ops.ATTR(X.term, data="a")), on_failure=done)
    yield "no variable takes it", [unnamed, hit(), *end]
    yield "filled again", [read(X, SLOT, on_failure=done), hit(), *end]


@pytest.mark.parametrize(("words", "body"), list(faulty()), ids=[words for words, _ in faulty()])
def test_the_verifier_refuses(words, body):
    with pytest.raises(OwnershipError, match=words):
        verify(function(*body))


def test_a_leak_stops_generation(monkeypatch):
    def forgetful(function, labels):
        cleaned = add_cleanup(function, labels)
        body = [statement for statement in cleaned.body if not isinstance(statement, ir.Release)]
        return dataclasses.replace(cleaned, body=body)

    monkeypatch.setattr(c, "add_cleanup", forgetful)
    spec = guardgen.loads("frames: {f: {signature: (x), guards: {x.a: {is: None}}}}")
    with pytest.raises(OwnershipError, match="x_a leaks"):
        generate(spec, module="leaky", backend="c", origin="leaky.yaml")
