"""Looks at gradview as a user's program would. A release's record and today's tests both use it."""

import base64
import enum
import inspect
import json

import numpy as np
import pydantic
import typer

import gradview as gv
from gradview import network as nn
from gradview.cli import app
from support.environment import gradview
from support.headless import component_data

CHAINS = {
    "every layer": (
        [
            nn.Convolution(channels=2),
            nn.Relu(),
            nn.Skip(source=1),
            nn.Resample(scale=1.5),
            nn.Convolution(channels=3, size=2, stride=2, padding=1),
            nn.Tanh(),
            nn.MaxPooling(stride=1),
            nn.AveragePooling(),
            nn.Dense(units=3),
            nn.Sigmoid(),
        ],
        (2, 1, 5, 6),
    ),
    "skips": (
        [nn.Tanh(), nn.Skip(), nn.Resample(scale=1, mode="nearest"), nn.Skip()],
        (1, 2, 3, 3),
    ),
    "no layer": ([], (1, 1, 2, 2)),
}


def public_interface():
    modules = {"gradview": gv, "gradview.network": nn}
    return {
        f"{prefix}.{name}": _described(getattr(module, name))
        for prefix, module in modules.items()
        for name in module.__all__
    }


def _described(thing):
    if inspect.ismodule(thing):
        return {"members": dict.fromkeys(dir(thing))}
    if not inspect.isclass(thing):
        return {"parameters": _parameters(thing)}
    if issubclass(thing, enum.Enum):
        return {"members": {member.name: None for member in thing}}
    ours = [kind for kind in thing.__mro__ if kind.__module__.startswith("gradview")]
    members = {}
    for name in sorted({name for kind in ours for name in vars(kind) if name[0] != "_"}):
        if inspect.isroutine(member := getattr(thing, name, None)):
            members[name] = _parameters(member)
        elif inspect.isdatadescriptor(member):
            members[name] = None
    described = {
        "members": members,
        "bases": [k.__name__ for k in ours[1:] if hasattr(gv, k.__name__)],
    }
    if issubclass(thing, pydantic.BaseModel):
        described["parameters"] = [
            [name, "KEYWORD_ONLY", None if field.is_required() else repr(field.default)]
            for name, field in thing.model_fields.items()
        ]
    elif any("__init__" in vars(kind) for kind in ours):
        described["parameters"] = _parameters(thing)
    return described


def _parameters(function):
    """Each one's name, kind and default."""
    return [
        [p.name, p.kind.name, None if p.default is p.empty else repr(p.default)]
        for p in inspect.signature(function).parameters.values()
    ]


def flags():
    """By command: each flag or argument, with its default and whether it is required."""
    root = typer.main.get_command(app)
    return {
        name: {
            flag: [str(option.default), option.required]
            for option in command.params
            for flag in (*option.opts, *option.secondary_opts)
        }
        for name, command in {"": root, **root.commands}.items()
    }


def page_numbers(page, component):
    """What a page sends to its figure."""
    data = component_data(page, component)
    if component == "lesson":
        return {cell: [facts.get("value")] for cell, facts in data["cells"].items()}
    return {
        name: _listed(
            np.frombuffer(base64.b64decode(m["base64"]), "<f8" if m["isFloat64"] else "<f4")
        )
        for name, m in data["maps"].items()
        if m["palette"] != "error"
    }


def model_numbers(path):
    result = gradview("run", path, "--json", "--compare")
    assert result.returncode == 0, result.stderr
    commands = json.loads(result.stdout)["commands"]
    return {c["resource"]: c["values"] for c in commands if "values" in c}


def network_numbers(chain, loss, data_type, device):
    layers, sizes = CHAINS[chain]
    net = nn.Network(layers, sizes, loss=loss, data_type=data_type, seed=3, device=device)
    random = np.random.RandomState(0)
    net.run(*(random.normal(size=net.tensors[name].Sizes) for name in ("x0", "target")))
    named = [*(f"x{n}" for n in range(len(layers) + 1)), *net.parameters]
    names = [*named, *(f"d{name}" for name in named), "target", "loss"]
    return {
        name: {"sizes": list(net.read(name).shape), "values": _listed(net.read(name))}
        for name in names
    }


def _listed(values):
    return [float(str(value)) for value in values.ravel()]
