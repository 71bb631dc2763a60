"""Every example in the manual runs, in a folder with small stand-ins for the files it names."""

import importlib.util
import re
import shlex
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest
import typer
from PIL import Image
from typer.testing import CliRunner

import gradview as gv
from gradview.cli import app
from support.environment import ROOT
from support.manual import DOCS, PAGES, blocks_of, languages_of
from support.onnx_models import activations_of, model_of, node

pytestmark = pytest.mark.filterwarnings("ignore::gradview.NoDeviceWarning")

PLAYGROUND = typer.main.get_command(app)
SHADES = np.random.default_rng(0).integers(256, size=(48, 48, 3), dtype=np.uint8)
INPUTS = {"x": np.float32(SHADES.transpose(2, 0, 1)[None] / 255)}
# Other tests run these at length. Here they take a moment, or else only their arguments are read.
SHORTENED = {
    "train": ["--steps", "1", "--device", "reference"],
    "stylize": ["--steps", "1", "--device", "reference", "--size", "64"],
}
ONLY_READ = {"", "bench"}
SOFTMAX_ROWS = """
kernel void softmax_rows(global const dtype *x, global dtype *y, int width, local dtype *tile)
{
    const int row = get_group_id(0), i = get_local_id(0);
    tile[i] = i < width ? exp(x[row * width + i]) : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    dtype sum = 0;
    for (int k = 0; k < width; k++) sum += tile[k];
    if (i < width) y[row * width + i] = tile[i] / sum;
}
"""


def save_model(file, lines, weights=None, sizes=(1, 3, "h", "w")):
    onnx.save(model_of([*map(node, lines)], {"x": ("float32", sizes)}, ["y"], weights), file)


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stand-ins")
    shutil.copytree(DOCS / "examples", folder / "docs/examples")
    for name in ("photo.jpg", "painting.jpg"):
        Image.fromarray(SHADES).save(folder / name)
    np.save(folder / "dx.npy", np.float32([9, 6, 0, 0]))

    (kernel,) = blocks_of("docs/guide/validate-kernels.md", "c")
    (folder / "kernel.cl").write_text(kernel)
    (folder / "softmax.cl").write_text(SOFTMAX_ROWS)
    (answers,) = blocks_of("docs/guide/homework.md", "json")
    (folder / "handed-in").mkdir()
    for name in ("first.json", "again.json"):
        (folder / "handed-in" / name).write_text(answers)

    filters = {"w": np.float32(np.random.default_rng(0).normal(size=(4, 3, 3, 3)))}
    layers = ["c = Conv x w", "r = Relu c", "p = GlobalAveragePool r", "y = Flatten p"]
    for name in ("resnet18.onnx", "model.onnx"):
        save_model(folder / name, layers, filters)
    save_model(
        folder / "upscaler.onnx", ["y = Resize x - scales"], {"scales": np.float32([1, 1, 2, 2])}
    )
    save_model(folder / "net.onnx", ["y = Mul x x"], sizes=("rows", "columns"))
    np.savez(folder / "activations.npz", **INPUTS, **activations_of(folder / "model.onnx", INPUTS))
    return folder


@pytest.fixture
def folder(stand_ins, tmp_path, monkeypatch):
    shutil.copytree(stand_ins, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_no_kind_of_example_is_overlooked():
    """Those of TOML run in tests/lessons. HTML has nothing to run."""
    others = {
        (language, name.removeprefix("docs/"))
        for name in PAGES
        for language in languages_of(name) - {"python", "sh", "console"}
    }
    assert others == {
        ("c", "guide/3-check.md"),
        ("c", "guide/validate-kernels.md"),
        ("html", "guide/figures.md"),
        ("json", "guide/homework.md"),
        ("json", "reference/models.md"),
        ("text", "guide/2-learn.md"),
        ("text", "guide/backprop.md"),
        ("text", "guide/toy-data.md"),
        ("text", "guide/validate-programs.md"),
        ("toml", "guide/writing-lessons.md"),
    }


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # one example overflows on purpose
@pytest.mark.parametrize("name", [name for name in PAGES if blocks_of(name, "python")])
def test_python(name, folder):
    names = {"inputs": INPUTS, "providers": ["CPUExecutionProvider"]} if "onnx" in name else {}
    exec(compile("\n".join(blocks_of(name, "python")), name, "exec"), names)
    if test := names.get("test_softmax"):
        test(gv.sweep_cases(names["desc"])[0])


def commands_of(name):
    """Each line, with its output if the page shows that."""
    for block in blocks_of(name, "sh"):
        yield from ((line, None) for line in block.replace("\\\n", "").splitlines())
    for block in blocks_of(name, "console"):
        for example in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            yield example.partition("\n")[::2]


def words_of(line):
    """The program with its arguments, and what is piped into it."""
    words, piped = shlex.split(line, comments=True), None
    if words[0] == "echo":
        piped, words = " ".join(words[1 : words.index("|")]), words[words.index("|") + 1 :]
    if ">" in words:
        words = words[: words.index(">")]
    if words[:2] == ["uv", "run"]:
        words = words[4:] if words[2].startswith("--") else words[2:]
    return words[1:] if re.match(r"[A-Z_]+=", words[0]) else words, piped


def examples(is_ours):
    for name in PAGES:
        for number, (line, output) in enumerate(commands_of(name), 1):
            words, piped = words_of(line)
            if (words[0] == "gradview") == is_ours:
                is_slow = {*SHORTENED, "--kernel", "--command"} & {*words}
                marks = [pytest.mark.slow] if is_slow else []
                yield pytest.param(words, piped, output, id=f"{name}:{number}", marks=marks)


def build_softmax():
    if not shutil.which("cc"):
        pytest.skip("there is no C compiler")
    line, _ = next(commands_of("docs/guide/validate-programs.md"))
    subprocess.run(shlex.split(line), check=True)


@pytest.mark.one_device
@pytest.mark.parametrize(("words", "piped", "output"), [*examples(is_ours=True)])
def test_gradview_command(words, piped, output, folder, device, monkeypatch):
    monkeypatch.setenv("GRADVIEW_DEVICE", device.name)
    arguments = words[1:]
    name = arguments[0] if arguments and arguments[0] in PLAYGROUND.commands else ""
    if name in ONLY_READ:
        command = PLAYGROUND.commands[name] if name else PLAYGROUND
        command.make_context("gradview", arguments[bool(name) :]).close()
        return
    if "./softmax" in arguments:
        build_softmax()
    if "--sweep" in arguments:
        arguments += ["--longest", "40"]
    result = CliRunner().invoke(app, arguments + SHORTENED.get(name, []), input=piped)
    shows_a_mistake = name == "check" and output is not None
    assert isinstance(result.exception, SystemExit | None), result.exception
    assert result.exit_code == shows_a_mistake, result.output
    if output is not None:
        pattern = ".*".join(map(re.escape, re.split(r"…\n?", output)))
        assert re.fullmatch(pattern, result.output, re.DOTALL), result.output


@pytest.mark.parametrize(("words", "piped", "output"), [*examples(is_ours=False)])
def test_another_programs_command_names_what_exists(words, piped, output):
    """They install or measure, for minutes."""
    assert words[0] in {"cc", "jupyter", "pip", "pytest", "python", "streamlit"}
    for word in words:
        if word.endswith((".py", ".ipynb", ".c")):
            assert (ROOT / word).is_file()
        if word.startswith("tests."):
            assert (ROOT / f"{word.replace('.', '/')}.py").is_file()
        if word.startswith("gradview."):
            assert importlib.util.find_spec(word)
        for extra in re.findall(r"\[(\w+)\]", word):
            assert f"\n{extra} = [" in (ROOT / "pyproject.toml").read_text("utf-8")


def test_the_walk_through_shows_its_kernels_file():
    (kernel,) = blocks_of("docs/guide/3-check.md", "c")
    assert kernel in (DOCS / "examples/relu_grad.cl").read_text("utf-8")
    assert [kernel.replace(">=", ">")] == blocks_of("docs/guide/validate-kernels.md", "c")


@pytest.mark.parametrize(
    ("name", "shapes", "gradient"),
    [
        ("2-learn.md", {}, None),
        ("backprop.md", {"h0": (), "x1": ()}, "h0"),
        (
            "toy-data.md",
            {"x": (4, 2), "t": (4, 1), "W1": (2, 3), "b1": (3,), "W2": (3, 1), "b2": (1,)},
            "W1",
        ),
    ],
)
def test_formulas(name, shapes, gradient):
    (formula,) = blocks_of(f"docs/guide/{name}", "text")
    graph = gv.Graph.parse(formula)
    inputs = {each: np.full(shape, 0.25) for each, shape in shapes.items()}
    if gradient:
        assert np.any(graph.gradients(inputs, device="reference")[gradient])
    else:
        assert graph.run(inputs, "reference") == {"f": -12}


def test_the_model_with_an_onnx_dispatch(folder):
    (model,) = blocks_of("docs/reference/models.md", "json")
    (folder / "model.json").write_text(model)
    result = CliRunner().invoke(app, ["run", "model.json", "--device", "reference"])
    assert "Resource 'out': 1, 4, 9, 16" in result.stdout


def test_a_program_gets_the_case_that_is_shown(folder):
    (case,) = blocks_of("docs/guide/validate-programs.md", "text")
    (folder / "keep.py").write_text("import shutil, sys; shutil.copy(sys.argv[1], '.')")
    command = shlex.join([sys.executable, "keep.py", "{}/case.txt"])
    CliRunner().invoke(app, ["check", "docs/examples/softmax.json", "--command", command])
    assert (folder / "case.txt").read_text() == case
