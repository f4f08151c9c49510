"""The manual's Python examples run, each page's in order, and its links lead somewhere."""

import doctest
import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image

import tensel as ts

pytestmark = pytest.mark.once

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
TINY_MODEL = """
<ir_version: 8, opset_import: ["" : 17]>
tiny (float[batch, 3, 224, 224] input) => (float[batch, 3, 1, 1] output) { output = GlobalMaxPool(input) }
"""


def examples_of(page):
    return re.findall(r"^```python\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", list(filter(examples_of, PAGES)), ids=lambda page: page.stem)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.new("RGB", (64, 48), "teal").save("photo.jpg")
    onnx.save(onnx.parser.parse_model(TINY_MODEL), "resnet50.onnx")
    names = {"np": np, "ts": ts}
    for example in examples_of(page):
        if not example.startswith(">>>"):
            exec(compile(example, page.name, "exec"), names)
            continue
        session = doctest.DocTestParser().get_doctest(example, names, page.name, None, 0)
        assert doctest.DocTestRunner().run(session, clear_globs=False).failed == 0
        names = session.globs


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
