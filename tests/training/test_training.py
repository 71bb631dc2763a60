"""Training learns, repeats exactly, and never sees the pixels that score it."""

import io
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import gradview as gv
from gradview.training.diagnosis import is_too_slow, trouble_of
from gradview.training.pictures import Picture, bundled_picture, read_picture, read_picture_file
from gradview.training.settings import Settings
from gradview.training.trainer import Trainer

FACE = Picture(bundled_picture().values[:, 30:94, 96:160], "")
both_tasks = pytest.mark.parametrize("task", ["upscale", "denoise"])


def trained(device, picture=FACE, **settings):
    trainer = Trainer(Settings(**settings), picture, device)
    while not trainer.is_finished:
        trainer.step()
    return trainer


def weights(trainer):
    return np.concatenate([trainer.network.read(n).ravel() for n in trainer.network.parameters])


def png(pixels):
    file = io.BytesIO()
    Image.fromarray(np.asarray(pixels, np.uint8)).save(file, "PNG")
    return file.getvalue()


def speckled(*sizes):
    return np.random.default_rng(0).integers(0, 256, sizes)


@pytest.mark.slow
@both_tasks
def test_a_short_run_beats_the_baseline(device, task):
    trainer = trained(device, task=task, steps=300)
    assert trainer.score().psnr > trainer.baseline_psnr + 0.5
    assert trouble_of(trainer) is None


@both_tasks
def test_a_device_follows_the_reference(device, task):
    ours, exact = (trained(d, task=task, steps=3) for d in (device, gv.open_device("reference")))
    assert ours.losses == pytest.approx(exact.losses, rel=1e-4)
    assert ours.score().psnr == pytest.approx(exact.score().psnr, abs=1e-3)


def test_the_first_update_moves_each_weight_by_the_learning_rate(backend):
    trainer = Trainer(Settings(learning_rate=0.01), FACE, backend)
    before = trainer.network.read("w1")
    trainer.step()
    # The first layer's gradient has come through RESAMPLE_GRAD.
    assert any("RESAMPLE_GRAD" in s.desc.operator_type for s in trainer.network.backward_steps)
    gradient = trainer.network.read("dw1")
    assert np.count_nonzero(gradient) > gradient.size / 2
    step = 0.01 * gradient / (np.abs(gradient) + 1e-8 / np.sqrt(0.001))
    assert trainer.network.read("w1") == pytest.approx(before - step, abs=1e-6)


@pytest.mark.slow
@both_tasks
def test_a_seed_gives_one_run_however_it_is_watched_or_interleaved(device, task):
    watched, other = (Trainer(Settings(task, 10, seed=seed), FACE, device) for seed in (7, 8))
    for _ in range(12):
        watched.step()
        other.step()
        trouble_of(watched)
    alone = trained(device, task=task, steps=10, seed=7)
    assert watched.losses == alone.losses != other.losses
    assert watched.psnr_by_step == alone.psnr_by_step
    assert weights(watched).tobytes() == weights(alone).tobytes()


@pytest.mark.slow
@both_tasks
def test_the_held_out_pixels_change_no_weight(device, task):
    values = FACE.values.copy()
    values[:, *FACE.held_out] = 1 - FACE.middle
    usual, changed = (trained(device, p, task=task, steps=40) for p in (FACE, Picture(values, "")))
    assert weights(usual).tobytes() == weights(changed).tobytes()


@both_tasks
def test_the_training_pixels_change_no_score(device, task):
    values = 1 - FACE.values
    values[:, *FACE.held_out] = FACE.middle
    usual, changed = (Trainer(Settings(task), p, device) for p in (FACE, Picture(values, "")))
    assert usual.baseline_psnr == changed.baseline_psnr
    assert usual.score().psnr == changed.score().psnr


@pytest.mark.parametrize("sizes", [(48, 48), (50, 256), (160, 256), (254, 62)])
def test_no_patch_touches_the_middle(sizes):
    picture, covered = Picture(np.zeros((1, *sizes)), ""), np.zeros(sizes, bool)
    for top, left in picture.patch_corners():
        covered[top : top + picture.patch_side, left : left + picture.patch_side] = True
    assert not covered[picture.held_out].any()
    assert covered.sum() == covered.size - picture.middle.size


def test_the_baselines_are_what_they_are_called(backend):
    def psnr(result, original):
        return 10 * np.log10(1 / np.mean((result - original) ** 2))

    middle = FACE.middle
    halved = [Image.fromarray(plane).reduce(2) for plane in middle]
    bilinear = np.stack([plane.resize((32, 32), Image.Resampling.BILINEAR) for plane in halved])
    upscaler = Trainer(Settings("upscale"), FACE, backend)
    assert upscaler.baseline_psnr == pytest.approx(psnr(bilinear, middle), abs=1e-4)

    denoiser = Trainer(Settings("denoise"), FACE, backend)
    noisy = np.pad(denoiser.examples.spoilt, [(0, 0), (1, 1), (1, 1)], "edge")
    mean = sum(noisy[:, i : i + 32, j : j + 32] for i in range(3) for j in range(3)) / 9
    assert denoiser.baseline_psnr == pytest.approx(psnr(mean, middle), abs=1e-4)


@pytest.mark.parametrize(
    ("rate", "symptom"), [(0.5, "the loss jumped from"), (1e9, "grown too large for FLOAT32")]
)
def test_a_diverging_run_is_explained(backend, rate, symptom):
    trouble = trouble_of(trained(backend, steps=10, learning_rate=rate))
    assert trouble.has_diverged
    assert symptom in trouble.text
    assert "Try 0.005" in trouble.text


def test_a_dead_layer_is_named_and_passes_no_gradient(backend):
    trainer = Trainer(Settings(), FACE, backend)
    trainer.network.write("b4", np.full(8, -100))
    trainer.step()
    assert not trainer.score().activity[5].any()
    assert not trainer.network.read("dw1").any()
    assert "every ReLU of layer 5 is dead" in trouble_of(trainer).text


@pytest.mark.parametrize("rate", [0.005, 0.006])
def test_a_run_that_is_too_short_is_not_called_diverged(backend, rate):
    trouble = trouble_of(trained(backend, task="denoise", steps=2, learning_rate=rate))
    assert not trouble.has_diverged
    assert "not beaten the baseline. Try 1,000 steps" in trouble.text


def test_a_learning_rate_that_is_too_small_is_explained(backend):
    trainer = trained(backend, steps=1, learning_rate=1e-5)
    trouble = trouble_of(trainer)
    assert not trouble.has_diverged
    assert trouble.text.startswith("The learning rate is too small.")
    assert trouble.text.endswith("Try 0.005.")
    # The first step moves a weight by the learning rate, unless its gradient is 0.
    assert 5e-6 < float(re.search(r"moved by (\S+)", trouble.text)[1]) <= 1e-5
    assert not is_too_slow(Settings(steps=20_000, learning_rate=5e-5), Settings())


def test_a_slight_gain_is_the_difference_of_the_scores_shown_and_is_not_denied(backend):
    trainer = trained(backend, steps=1)
    trainer.baseline_psnr = 26.946
    trainer._score = replace(trainer.score(), psnr=26.984)
    assert trainer.gain == 0.03  # 26.98 against 26.95
    assert "barely beaten" in trouble_of(trainer).text


@both_tasks
@pytest.mark.parametrize(
    ("sizes", "expected"),
    [((49, 51), (1, 48, 50)), ((48, 60, 2), (1, 48, 60)), ((100, 512, 4), (3, 50, 256))],
)
@pytest.mark.slow
def test_pictures_of_any_kind_train(device, task, sizes, expected):
    picture = read_picture(png(speckled(*sizes)))
    assert picture.values.shape == expected
    score = trained(device, picture, task=task, steps=1).score()
    assert score.result.shape == picture.middle.shape
    assert np.isfinite(score.psnr)


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [((60, 600), (60, 256)), ((3000, 300), (256, 128)), ((48, 257), (48, 256))],
)
def test_a_panorama_is_cut_to_its_middle(sizes, expected):
    pixels = speckled(*sizes)
    picture = read_picture(png(pixels))
    assert picture.values.shape[1:] == expected
    if sizes == (60, 600):
        assert picture.values[0] * 255 == pytest.approx(pixels[:, 172:428], abs=1e-4)
        assert picture.note.endswith("cut to its middle 60×256")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "PNG or a JPEG"),
        (b"1 2 3", "PNG or a JPEG"),
        (png(speckled(64, 64))[:200], "damaged"),
        (png(speckled(47, 64)), "at least 48 pixels"),
        (png(speckled(40, 600)), "at least 48 pixels"),
        (png(np.full((64, 64, 3), (1, 2, 3))), "one flat colour"),
    ],
    ids=["empty", "text", "cut", "small", "thin", "flat"],
)
def test_unusable_pictures_are_refused(tmp_path, data, cause):
    (tmp_path / "a.png").write_bytes(data)
    with pytest.raises(gv.InputError, match=f"a.png: .*{cause}"):
        read_picture_file(tmp_path / "a.png")


@pytest.mark.parametrize(
    "bad",
    [{"task": "x"}, {"steps": 0}, {"seed": -1}, {"learning_rate": 0}, {"learning_rate": np.nan}],
)
def test_bad_settings_are_refused(bad):
    with pytest.raises(gv.InputError, match=f"{next(iter(bad)).replace('_', ' ')} must be"):
        Settings(**bad)


def test_a_stored_run_goes_on_as_if_it_had_never_stopped():
    device, saved = gv.open_device("reference"), Path(__file__).with_name("run_version_1.npz")
    resumed, unbroken = (Trainer(Settings(steps=10), bundled_picture(), device) for _ in range(2))
    for cut in (0, 100, -1):
        with pytest.raises(gv.InputError, match="damaged"):
            resumed.resume(saved.read_bytes()[:cut])
    resumed.resume(saved.read_bytes())
    for trainer in (resumed, unbroken):
        while trainer.steps_done < 5:
            trainer.step()
    assert resumed.losses == pytest.approx(unbroken.losses, rel=1e-5)
