"""Every plan and configuration in the manual passes the real checks.

A plan is checked against the nearest configuration above it on its page, or else the page's first.
A block whose first line is a comment with a file name, such as `# my_tools.py` or
`# playbooks/health.yaml`, is saved under that name beside the configuration.
"""

import re
import sys
from datetime import UTC, datetime
from pathlib import Path
from textwrap import dedent

import pytest

from planner.config.watching import WatchedSetup
from planner.engine.document import read_document
from planner.engine.problems import Refused
from planner.engine.validation import validate

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^( *)```(ya?ml|python)\b[^\n]*\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
CONFIGURATION_KEYS = {
    "sources",
    "limits",
    "hooks",
    "playbooks",
    "model",
    "agents",
    "alerts",
    "oidc",
}
FALLBACK = (
    "sources: {repo: {kind: git, path: .}, logs: {kind: files, root: .}, web: {kind: http}}\n"
)


def examples(page):
    text = page.read_text()
    for match in BLOCK.finditer(text):
        place = f"{page.relative_to(ROOT)}:{text.count(chr(10), 0, match.start()) + 1}"
        yield place, match[2], dedent(match[3])


def keys_of(block):
    value = read_document(block).value
    return value.keys() if isinstance(value, dict) else set()


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "playbooks").mkdir()
    yield tmp_path
    for module in tmp_path.glob("*.py"):
        sys.modules.pop(module.stem, None)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_examples(page, folder):
    def load(configuration):
        (folder / "config.yaml").write_text(configuration)
        return WatchedSetup(folder / "config.yaml", folder).current()

    for _, _, block in examples(page):
        if named := re.match(r"# ((?:\w+/)?[\w-]+\.(?:py|yaml))\n", block):
            (folder / named[1]).parent.mkdir(exist_ok=True)
            (folder / named[1]).write_text(block)
    blocks = [(place, block) for place, language, block in examples(page) if language != "python"]
    configurations = [block for _, block in blocks if keys_of(block) & CONFIGURATION_KEYS]
    setup = load(configurations[0] if configurations else FALLBACK)
    for place, block in blocks:
        if block in configurations:
            setup = load(block)
        elif "branches" in keys_of(block):
            plan = read_document(block)
            defaults = plan.value.get("params") or {}
            params = {name: "1" for name, value in defaults.items() if value is None}
            try:
                catalogue = setup.catalogue("default")
                validate(plan, catalogue, setup.limits, datetime.now(UTC), params=params)
            except Refused as refused:
                pytest.fail(f"The plan at {place} is refused:\n{refused}", pytrace=False)


def test_the_examples_are_found():
    found = [block for _, _, block in examples(ROOT / "docs" / "plans.md")]
    assert sum("branches" in keys_of(block) for block in found) >= 3


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), f"{path} does not exist"
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
            assert anchor in slugs, f"{path} has no heading for #{anchor}"
