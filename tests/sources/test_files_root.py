import os

import pytest
from pydantic import ValidationError

from planner.sources.files.root import Root
from planner.tools import ToolError
from tests.support.calling import fail, make_source, succeed


@pytest.fixture
def root(tmp_path):
    (tmp_path / "logs[1]/web").mkdir(parents=True)
    (tmp_path / "logs[1]-private").mkdir()
    (tmp_path / "logs[1]-private/keys.log").write_text("outside\n")
    (tmp_path / "logs[1]/app.log").write_text("inside\n")
    (tmp_path / "logs[1]/web/access.log").write_text("nested\n")
    return tmp_path / "logs[1]"


async def read(root, path):
    outcome = await succeed(make_source("files", root=root), "read", {"path": path})
    return sorted((line["labels"]["file"], line["text"]) for line in outcome.data["lines"])


async def refuse(root, path, operation="read"):
    return await fail(make_source("files", root=root), operation, {"path": path})


@pytest.mark.parametrize("operation", ["read", "list"])
@pytest.mark.parametrize(
    "path", ["../*/keys.log", "web/../../x", "ABSOLUTE", "out.log", "o*.log", "out/*", "out/absent"]
)
async def test_nothing_outside_the_root_is_reached(root, path, operation):
    outside = root.with_name("logs[1]-private")
    (root / "out").symlink_to(outside)
    (root / "out.log").symlink_to(outside / "keys.log")
    outcome = await refuse(root, path.replace("ABSOLUTE", f"{outside}/keys.log"), operation)
    assert outcome.category == "denied"


async def test_a_link_out_does_not_hide_other_files(root):
    (root / "out.log").symlink_to("../logs[1]-private/keys.log")
    outcome = await succeed(make_source("files", root=root), "read", {"path": "*.log"})
    assert [line["text"] for line in outcome.data["lines"]] == ["inside"]
    assert "out.log (a symlink that leads out of the root)" in outcome.summary


async def test_links_within_the_root_work_and_count_once(root, tmp_path):
    (root / "current.log").symlink_to("app.log")
    (root / "web/loop").symlink_to(root)
    (tmp_path / "link").symlink_to(root)
    assert await read(tmp_path / "link", "current.log") == [("current.log", "inside")]
    assert await read(root, "**/*.log") == [("app.log", "inside"), ("web/access.log", "nested")]
    for spelling in (root, tmp_path / "link"):
        assert await read(tmp_path / "link", f"{spelling}/app.log") == [("app.log", "inside")]


def test_a_link_put_in_place_after_matching_is_not_followed(root):
    opener = Root(root)
    (file,) = opener.match("web/*", lambda: False).files
    (root / "web").rename(root / "moved")
    (root / "web").symlink_to("moved")
    with pytest.raises(OSError):
        opener.open(file)


async def test_a_fifo_is_never_read(root):
    os.mkfifo(root / "pipe.log")
    assert (await refuse(root, "pipe.log")).message == "Cannot read pipe.log (not a regular file)"
    assert await read(root, "*.log") == [("app.log", "inside")]


@pytest.mark.parametrize(
    ("path", "hint"),
    [("ap.log", "Did you mean 'app.log'?"), ("*.txt", "web/access.log"), ("web", "try 'web/*'")],
)
async def test_no_match_says_what_to_try(root, path, hint):
    outcome = await refuse(root, path)
    assert outcome.category == "not_found" and hint in outcome.message


async def test_list_is_newest_first(root):
    os.utime(root / "app.log", (1772375405, 1772375405))
    (root / ".hidden").write_text("")
    source = make_source("files", root=root)
    newer, older = (await succeed(source, "list")).data["items"]
    assert newer["path"] == "web/access.log"
    assert older == {"path": "app.log", "size": 7, "modified": "2026-03-01T14:30:05.000000Z"}
    assert (await succeed(source, "list", {"path": "web"})).data["items"] == [newer]
    assert "1 older file" in (await succeed(source, "list", {"limit": 1})).summary
    assert (await succeed(source, "list", {"path": "*.txt"})).data == {"items": []}


async def test_a_search_of_too_many_names_says_so(root, monkeypatch):
    monkeypatch.setattr("planner.sources.files.root.MAX_NAMES", 1)
    outcome = await succeed(make_source("files", root=root), "list")
    assert "narrow the glob" in outcome.summary


async def test_check_says_what_is_wrong(root):
    assert await make_source("files", root=root).check() == f"2 files under {root}"
    for name, reason in [("absent", "no such file"), ("app.log", "is not a folder")]:
        with pytest.raises(ToolError, match=reason):
            await make_source("files", root=root / name).check()


@pytest.mark.parametrize("zone", ["Mars/Olympus", "Europe", "../x", ""])
def test_an_unknown_timezone_is_refused(root, zone):
    with pytest.raises(ValidationError, match="timezone"):
        make_source("files", root=root, timezone=zone)
