"""A run as Python: a script that repeats it, and the source of a layer's rule."""

import inspect
import math
import textwrap

from gradview.backprop.run import BackpropRun
from gradview.core.wording import float32_text
from gradview.network.layers import Layer
from gradview.network.rules import RULES


def as_script(run: BackpropRun) -> str:
    chain = run.chain
    lines = [
        "from gradview import network as nn\n",
        "layers = [",
        *(f"    nn.{_call(layer)}," for layer in chain.layers),
        "]",
        f'net = nn.Network(layers, {chain.input_sizes}, loss="{chain.loss}")',
        *(f'net.write("{name}", {_numbers(run, name)})' for name in run.network.parameters),
        f"x = {_numbers(run, 'x0')}",
        f"target = {_numbers(run, 'target')}",
        'print("loss", net.run(x, target))',
        'print("dx0", net.read("dx0"))',
    ]
    return "\n".join(lines) + "\n"


def rule_source(run: BackpropRun, number: int) -> str:
    """How a layer becomes an operator, and that operator's gradient rule."""
    layer, desc = run.chain.layers[number - 1], run.network.forward_steps[number - 1].desc
    functions = (RULES[type(layer)].forward, type(desc)._gradients)
    forward, backward = (textwrap.dedent(inspect.getsource(each)) for each in functions)
    return f"{forward}\n\n# The rule of {desc.operator_type}:\n{backward}"


def _call(layer: Layer) -> str:
    settings = (
        f"{name}={float32_text(value) if isinstance(value, float) else repr(value)}"
        for name, value in layer
        if value is not None
    )
    return f"{type(layer).__name__}({', '.join(settings)})"


def _numbers(run: BackpropRun, name: str) -> str:
    values = run.values[name].ravel().tolist()
    texts = (float32_text(each) if math.isfinite(each) else f'float("{each}")' for each in values)
    return f"[{', '.join(texts)}]"
