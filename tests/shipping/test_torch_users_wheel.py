SPEC = "frames: {f: {signature: (x), guards: {x: {torch: {shape: [2]}}}}}"
CALL = "from mykernels.rows import f; from torch import ones; print(f(ones(2)), f(ones(3)))"


def test_a_wheel_carries_the_extension_that_guardgen_compiled(users_wheel):
    wheel, output = users_wheel(1, SPEC, CALL, keep_extension=True)
    assert output == "0 None\n"
    assert "-none-any" not in wheel.name
