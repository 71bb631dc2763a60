"""`gradview run`, `grad` and `check` on ONNX models."""

import json
import re

import numpy as np
import onnx
import pytest
from PIL import Image
from typer.testing import CliRunner

import gradview as gv
from gradview.cli import app
from support.environment import ROOT
from support.onnx_models import activations_of, model_of, node

SHADES = np.random.default_rng(0).integers(256, size=(5, 7, 3), dtype=np.uint8)


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    corners = {"mode": "linear", "coordinate_transformation_mode": "align_corners"}
    nodes = [node("dark = Sub one x"), node("y = Resize dark - scales", name="up", **corners)]
    constants = {"one": np.float32([1]), "scales": np.float32([1, 1, 2, 2])}
    onnx.save(model_of(nodes, {"x": ("float32", [1, 3, "h", "w"])}, ["y"], constants), "m.onnx")
    Image.fromarray(SHADES).save("in.png")


def command(text, code=0):
    result = CliRunner().invoke(app, text.split())
    if isinstance(result.exception, gv.InputError):
        raise result.exception
    assert result.exit_code == code, result.exception or result.output
    return result.stdout


@pytest.mark.one_device
def test_pictures_go_in_and_any_tensor_comes_out(device):
    text = "run m.onnx --input in.png --output dark=d.png --output all.npz --compare --json"
    record = json.loads(command(text))
    assert (record["agrees"], record["outputs"]["y"]["shape"]) == (True, [1, 3, 10, 14])
    assert np.array_equal(Image.open("d.png"), 255 - SHADES)
    assert [*np.load("all.npz")] == ["y"]
    command("run m.onnx --input x=in.png --range 0..255 --bgr --output dark=d.npy")
    np.testing.assert_allclose(np.load("d.npy")[0, 0], 1.0 - SHADES[..., 2], atol=1e-4)


@pytest.mark.parametrize(
    ("option", "warning"), [("--output-range", "almost black"), ("--range", "is clipped")]
)
def test_a_picture_in_the_wrong_range_gets_a_warning(option, warning):
    text = f"run m.onnx --input in.png --output y.png {option} 0..255 --device reference"
    assert warning in CliRunner().invoke(app, text.split()).stderr


def test_the_gradient_of_one_cell():
    text = "grad m.onnx --input in.png --cell 2,9,13 --wrt x --save g.npz --device reference"
    assert "The gradients of y[0, 2, 9, 13]" in command(text)
    saved = np.load("g.npz")
    assert saved["d:x"][0, 2, 4, 6] == -1 == saved["d:x"].sum()


def test_the_first_wrong_node_is_found_and_diagnosed():
    x = np.float32(SHADES.transpose(2, 0, 1)[None] / 255)
    np.savez("right.npz", **activations_of("m.onnx", {"x": x}))
    assert "Right: 2 tensors agree" in command("check m.onnx --input in.png --result right.npz")

    other = onnx.load("m.onnx")
    del other.graph.node[1].attribute[0]  # so it takes the usual half-pixel positions
    onnx.save(other, "other.onnx")
    np.savez("wrong.npz", x=x, stray=x, **activations_of("other.onnx", {"x": x}))
    assert "Node 2 (Resize 'up') gives 'y'" in command("check m.onnx --result wrong.npz", 1)
    record = json.loads(command("check m.onnx --result wrong.npz --json", 1))
    assert [each["status"] for each in record["tensors"]] == ["right", "wrong"]
    assert record["mistakes"]
    assert "stray" in record["warnings"][0]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("run m.onnx", r"give --input NAME=FILE for 'x': float32, \(1, 3, h, w\)"),
        ("run m.onnx --input z=in.png", "no tensor 'z'"),
        ("run m.onnx --input in.png --input x=in.png", "more than once"),
        ("run m.onnx --input in.png --output y=o.gif", "must end in"),
        ("run m.onnx --input in.png --range 0-1", "there is no range"),
        ("run m.onnx --input in.png --std 1,0,1", "cannot be 0"),
        ("run m.json --bgr", "--bgr goes with an ONNX model"),
        ("run absent.onnx", "no such file"),
        ("grad m.onnx --input in.png --device reference", "give --cell max"),
        ("grad m.onnx --input in.png --cell 0,0 --device reference", "has no cell"),
        ("check m.onnx --kernel k.cl", "--kernel goes with a DxDispatch model"),
        ("check m.onnx --result y=in.png", "give --input"),
    ],
)
def test_mistakes_are_named(text, complaint):
    with pytest.raises(gv.InputError, match=complaint):
        command(text)


def test_the_manuals_way_to_save_activations():
    blocks = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/guide/onnx.md").read_text("utf-8"), re.S
    )
    inputs = {"x": np.float32(SHADES.transpose(2, 0, 1)[None])}
    exec(blocks[-1].replace("model.onnx", "m.onnx"), {"providers": None, "inputs": inputs})
    assert "Right: 2 tensors" in command("check m.onnx --result activations.npz")
