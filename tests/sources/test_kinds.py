"""A package adds a kind through an entry point."""

import re
from pathlib import Path

import pytest

from planner.config.file import ConfigError, read_config
from tests.support import turns
from tests.support.plans import plan


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """The package from the manual, and one that is broken."""
    manual = (Path(__file__).parents[2] / "docs" / "sources" / "README.md").read_text()
    (site := tmp_path / "site").mkdir()
    (site / "my_package.py").write_text(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1])
    (record := site / "my_package-1.dist-info").mkdir()
    (record / "METADATA").write_text("Name: my-package\nVersion: 1\n")
    (record / "entry_points.txt").write_text(
        "[evidence_planner.sources]\nqueue = my_package:QueueSource\nbroken = my_package:Gone\n"
    )
    monkeypatch.syspath_prepend(site)


def test_its_tools_run_like_any_others(installed, configure, worker):
    configure({"jobs": {"kind": "queue", "host": "mq"}})
    document = turns.run(plan({"id": "a", "tool": "queue.depth", "args": {"queue": "mail"}}))
    assert document["branches"][0]["data"] == {"host": "mq", "queue": "mail", "waiting": 0}


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("{kind: queue}", "'host' is required"),
        ("{kind: queu}", "Did you mean 'queue'"),
        ("{kind: broken}", "Cannot load my_package:Gone"),
    ],
)
def test_its_mistakes_name_the_line(installed, tmp_path, source, said):
    (path := tmp_path / "config.yaml").write_text(f"sources:\n  jobs: {source}\n")
    with pytest.raises(ConfigError, match=f"config.yaml:2: .*{said}"):
        read_config(path)
