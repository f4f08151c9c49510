"""ONNX models in the browser."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image

from graphs import assert_close, classifier, load, normal, parse, reference

pytestmark = pytest.mark.once


def test_a_model_runs_under_its_own_names_at_any_batch(browser, tmp_path):
    text = """g (float[batch, 4, 6, 6] "input.1") => (float[batch, 8] "scores:0") {
        c = Conv<pads = [1, 1, 1, 1]>("input.1", w, b) r = Relu(c) p = GlobalMaxPool(r)
        f = Flatten(p) "scores:0" = Softmax(f)
    }"""
    proto = parse(text, w=normal(8, 4, 3, 3, scale=0.2), b=normal(8))
    module = browser.export(load(proto, tmp_path, precision="float16"), None, ranges={("input.1", 0): (1, 8)})
    calls = [{"input.1": normal(batch, 4, 6, 6)} for batch in (1, 3)]
    for backend in browser.backends:
        for call, (scores,) in zip(calls, browser.run(module, backend, calls), strict=True):
            assert_close({"scores:0": scores}, reference(proto, call), 1e-2)


def test_the_example_page_classifies_a_photo(browser, tmp_path):
    onnx.save(classifier(), tmp_path / "model.onnx")
    (tmp_path / "labels.txt").write_text("red\ngreen\n<b>blue</b>\n")
    Image.fromarray(np.full((40, 60, 3), (0, 0, 255), np.uint8)).save(tmp_path / "photo.png")
    example = Path(__file__).parents[2] / "examples/classify/classify.py"
    options = ["--labels", "labels.txt", "--web", browser.folder / "classify"]
    subprocess.run([sys.executable, example, "model.onnx", *options], cwd=tmp_path, check=True)
    script = """async ({ browser, origin }, { photo }) => {
        const page = await browser.newPage();
        await page.goto(`${origin}/classify/index.html`);
        await page.setInputFiles("input:enabled", photo);
        return page.locator("li").first().textContent().finally(() => page.close());
    }"""
    assert browser.drive(script, photo=str(tmp_path / "photo.png")) == "98.2% <b>blue</b>"
