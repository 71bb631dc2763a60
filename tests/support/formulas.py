"""Formulas run by PyTorch as a second opinion, and seeded random ones."""

from functools import cache

import numpy as np

import gradview as gv


def in_torch(torch, text, inputs, seed):
    """The last name's value, and the gradients of the float inputs, in float64."""
    tensors = {name: torch.tensor(np.asarray(values)) for name, values in inputs.items()}
    tensors = {
        n: t.double().requires_grad_() if t.is_floating_point() else t for n, t in tensors.items()
    }
    names = {**vars(torch), **vars(torch.nn.functional), "torch": torch, **tensors}
    names |= {"mse": torch.nn.functional.mse_loss, "max": torch.amax, "min": torch.amin}
    exec(text, names)
    result = names[text.strip().splitlines()[-1].partition("=")[0].strip()]
    result.backward(torch.tensor(seed))
    floats = {name: tensor for name, tensor in tensors.items() if tensor.requires_grad}
    gradients = {n: torch.zeros_like(t) if t.grad is None else t.grad for n, t in floats.items()}
    return result.detach().numpy(), {name: each.numpy() for name, each in gradients.items()}


def assert_close(got, expected, precision, name=""):
    assert got.shape == expected.shape, name
    size = max(1, np.abs(expected).max())
    np.testing.assert_allclose(got, expected, rtol=0, atol=precision * size, err_msg=name)


def assert_like_torch(torch, text, inputs, device):
    graph = gv.Graph.parse(text)
    (value,) = graph.run(inputs, device).values()
    seed = np.random.default_rng(1).normal(size=value.shape)
    expected, gradients = in_torch(torch, text, inputs, seed)
    # On the reference, only a descriptor's own numbers are rounded to float32.
    precision = 3e-7 if value.dtype == np.float64 else 2e-5
    assert_close(value, expected, precision, text)
    found = graph.gradients(inputs, seed, device)
    assert found.keys() == gradients.keys()
    for name, gradient in gradients.items():
        assert_close(found[name], gradient, precision, f"{name} in {text}")


_ONE = [
    *(
        "tanh({})",
        "sigmoid({})",
        "relu({} + 0.1)",
        "sin({})",
        "-{}",
        "2 - {}",
        "{} / 3",
        "gelu({})",
    ),
    *(
        "exp(tanh({}))",
        "log({} ** 2 + 1)",
        "sqrt({} ** 2 + 0.5)",
        "abs({} + 0.1)",
        "{}.reshape(-1)",
    ),
    *("sum({})", "{}.mean(axis=0)", "max({}, axis=-1, keepdims=True)", "softmax({}, dim=0)"),
    *("{}.transpose(0, -1)", "{}[1:]", "{}[..., ::2]", "{}[None]", "{}[-1]", "logsumexp({}, -1)"),
]
_TWO = [
    *("{} + {}", "{} - {}", "{} * {}", "{} / ({} ** 2 + 1)", "{} @ {}", "maximum({}, {} + 0.1)"),
    *("concatenate([{}, {}], axis=-1)", "where({0} > 0.1, {0}, {1})", "({} ** 2 + 1) ** tanh({})"),
]
_SHAPES = [(), (3,), (4,), (1, 4), (3, 1), (3, 4), (4, 3), (2, 3, 4), (2, 1, 1, 4), (2, 2, 1, 3, 3)]


@cache
def random_formula(seed):
    """Lines that reuse earlier values and broadcast them, and the inputs for them."""
    rng = np.random.default_rng(seed)
    inputs = {name: rng.normal(size=_SHAPES[rng.integers(len(_SHAPES))]) for name in "abcd"}
    lines, names = [], [*inputs]
    while len(lines) < 10:
        forms = _TWO if rng.random() < 0.6 else _ONE
        line = f"v{len(lines)} = " + rng.choice(forms).format(*rng.choice(names, 2))
        graph = gv.Graph.parse("\n".join([*lines, line]))
        try:
            graph.steps({name: inputs[name] for name in graph.inputs})
        except gv.FormulaError:  # these shapes do not fit, so another line is drawn
            continue
        names.append(f"v{len(lines)}")
        lines.append(line)
    # Each value counts, by a function that magnifies no rounding error however large the value is.
    lines.append("total = " + " + ".join(f"mean(sqrt(({name} + 0.3) ** 2 + 1))" for name in names))
    return "\n".join(lines), inputs
