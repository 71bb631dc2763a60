"""`gradview grad`."""

import json

import numpy as np
import pytest

from support.environment import gradview

CIRCUIT = ("f = (x + y) * z", "--input", "x=-2", "--input", "y=5", "--input", "z=-4")


def test_the_scalar_circuit(device):
    result = gradview("grad", *CIRCUIT, "--steps", "--device", device.name)
    assert result.returncode == 0, result.stderr
    assert result.stdout.startswith("f = -12\ndf/dx = -4\ndf/dy = -4\ndf/dz = 3\n")
    assert "f = ELEMENT_WISE_MULTIPLY(t1, z)" in result.stdout
    assert "The reference agrees with every operator" in result.stdout


def test_files_lists_json_and_saving(tmp_path):
    (tmp_path / "model.txt").write_text(
        "h = x @ W\r\nloss = cross_entropy(h, labels)\r\n", "utf-16"
    )
    (tmp_path / "x.csv").write_text("1,0\n0,2\n")
    np.save(tmp_path / "W.npy", np.zeros((2, 2), int))
    inputs = ("--input", "x=x.csv", "--input", "W=W.npy", "--input", "labels=[1, 0]")
    result = gradview("grad", "model.txt", *inputs, "--json", "--save", "out.npz", cwd=tmp_path)
    record = json.loads(result.stdout)
    assert record["outputs"] == {"loss": pytest.approx(np.log(2))}
    assert record["gradients"].keys() == {"x", "W"}
    for found in (record["gradients"]["W"], np.load(tmp_path / "out.npz")["d:W"]):
        np.testing.assert_allclose(found, [[0.25, -0.25], [-0.5, 0.5]], atol=1e-6)


def test_an_output_gradient_and_numbers_that_json_lacks():
    options = ("--input", "x=[0, 4]", "--output-gradient", "1 2", "--json", "--device", "reference")
    record = json.loads(gradview("grad", "y = sqrt(x)", *options).stdout)
    assert (record["gradients"], record["agrees"]) == ({"x": ["inf", 0.5]}, None)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("y = x +",), "line 1, column 8"),
        (CIRCUIT[:3], "no value was given for y, z"),
        (("y = x", "--input", "x=0,5"), "write 0.5 for one number"),
        (("y = x", "--input", "x=1,000.5"), "without commas"),
        (("absent.txt",), "neither a file nor a formula"),
        (("y = x", "--input", "x=absent.npy"), "--input x: absent.npy"),
    ],
)
def test_bad_input_exits_with_2(arguments, words):
    result = gradview("grad", *arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert words in result.stderr
