"""`gradview train`."""

import json

import pytest
from PIL import Image

import gradview as gv
from gradview.training.pictures import read_picture_file
from gradview.training.settings import Settings
from gradview.training.trainer import Trainer
from support.environment import gradview


def test_the_json_holds_the_scores_of_the_users_picture(tmp_path):
    Image.radial_gradient("L").resize((64, 48)).save(path := tmp_path / "ring.jpg")
    result = gradview(
        "train", "denoise", path, "--json", "--steps=3", "--seed=5", "--device=reference"
    )
    trainer = Trainer(
        Settings("denoise", 3, seed=5), read_picture_file(path), gv.open_device("reference")
    )
    for _ in range(3):
        trainer.step()
    printed = json.loads(result.stdout)
    assert result.returncode == 0
    assert printed["psnr"] == pytest.approx(trainer.score().psnr)
    assert printed["baseline_psnr"] == pytest.approx(trainer.baseline_psnr)
    assert (printed["held_out_pixels"], printed["diverged"]) == (32 * 24, False)


def test_a_diverged_run_is_explained_and_fails():
    result = gradview("train", "upscale", "--learning-rate=1e9", "--device=reference")
    assert result.returncode == 1
    assert "bilinear upscaling" in result.stdout
    assert result.stderr.startswith("The run diverged")


def test_a_missing_picture_is_bad_input(tmp_path):
    result = gradview("train", "upscale", "none.png", cwd=tmp_path)
    assert result.returncode == 2
    assert result.stderr.startswith("gradview: none.png: cannot be read")
