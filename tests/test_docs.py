"""The README and the manual: their examples run, their links lead somewhere, and the reference is complete."""

import inspect
import re
from pathlib import Path

import numpy as np
import pytest

import pyrecon

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
CODE = re.compile(r"```.*?```|`[^`]*`", re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [p for p in PAGES if EXAMPLE.search(p.read_text())], ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, namespace = page.read_text(), {}
    for example in EXAMPLE.finditer(text):
        lines_before = "\n" * text.count("\n", 0, example.start(1))  # so that a traceback points into the page
        exec(compile(lines_before + example[1], page, "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", CODE.sub("code", page.read_text())):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_reference_has_every_public_name_argument_and_member():
    x, y, t = np.ogrid[:9, :9, :12]
    flow = np.sin(0.3 * x - 0.4 * t) * np.cos(0.2 * y)
    basis, model = pyrecon.fit_basis(flow), pyrecon.train(flow, 2)
    results = [pyrecon.repair(flow, "linear"), pyrecon.upscale(flow, 2, "linear"), basis.repair(flow)]
    owners = [pyrecon, basis, model, pyrecon.svd(flow), pyrecon.hosvd(flow), *results]
    names = {name for owner in owners for name in dir(owner) if not name.startswith("_")}
    functions = filter(
        inspect.isroutine, [*(getattr(pyrecon, n) for n in pyrecon.__all__), basis.repair, model.upscale]
    )
    names |= {name for function in functions for name in inspect.signature(function).parameters}
    documented = re.findall(r"\w+", " ".join(CODE.findall((ROOT / "docs/python.md").read_text())))
    assert not names - set(documented)
