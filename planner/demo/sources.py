"""The sample workspace's sources: the real kinds, pointed at the sample's folder."""

from functools import lru_cache
from pathlib import Path
from typing import Any

from planner.demo.checkout import CheckoutSettings, CheckoutSource
from planner.sources.kinds import load_kind
from planner.tools.registry import Registered, Registry


def sample_registry(folder: Path) -> Registry:
    port = folder / "port"
    return _registry(folder, port.read_text() if port.exists() else "")


@lru_cache(maxsize=4)
def _registry(folder: Path, port: str) -> Registry:
    configured: dict[str, dict[str, Any]] = {
        "sample-repo": {"kind": "git", "path": folder / "repo"},
        "sample-logs": {"kind": "files", "root": folder / "logs"},
        "sample-web": {"kind": "http", "allow": [f"127.0.0.1:{port}"] if port else []},
    }
    own = CheckoutSource("sample", CheckoutSettings(kind="sample", root=folder / "logs"))
    entries = {own.name: Registered(own)}
    for name, values in configured.items():
        kind = load_kind(values["kind"])
        entries[name] = Registered(kind(name, kind.settings_model(**values)))
    return Registry(entries)
