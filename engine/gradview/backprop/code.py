"""A run as Python: a script that repeats it, and the source of a layer's rule."""

import inspect
import math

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


def rule_source(layer: Layer) -> str:
    rule = RULES[type(layer)]
    emitters = (rule.forward, rule.input_gradient, rule.weight_gradients)
    return "\n\n".join(inspect.getsource(emitter) for emitter in emitters if emitter)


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
