"""Checks tokens, paging and the reading of commits against a server that we did not write."""

import base64

import pytest

from tests.support.calling import fail, make_source, succeed
from tests.support.programs import eventually
from tests.support.servers.gitea import OWNER, gitea
from tests.support.servers.github import ago

pytestmark = pytest.mark.timeout(300)

REPO = f"{OWNER}/checkout"


@pytest.fixture(scope="module")
def api():
    with gitea() as api:
        created = {"name": "checkout", "private": True, "default_branch": "main"}
        api.post("/user/repos", json=created).raise_for_status()
        for number, minutes in enumerate([120, 50, 40, 30, 20, 10]):
            commit(api, f"Change {number}", minutes)
        yield api


def commit(api, message, minutes_ago, **options):
    dates = dict.fromkeys(("author", "committer"), ago(minutes_ago))
    change = {"message": message, "content": base64.b64encode(b"x").decode(), "dates": dates}
    api.post(f"/repos/{REPO}/contents/{message}", json=change | options).raise_for_status()


@pytest.fixture
async def gh(api, monkeypatch):
    monkeypatch.setenv("GITEA_TOKEN", api.headers["Authorization"].split()[1])
    source = make_source("github", repo=REPO, url=str(api.base_url), token_env="GITEA_TOKEN")
    yield source
    await source.close()


def titles(outcome):
    return [row["title"] for row in outcome.data["items"]]


async def test_commits_in_the_window_over_several_pages(gh):
    assert await gh.check() == f"{REPO}, default branch main"
    outcome = await succeed(gh, "commits", {"limit": 5})
    assert titles(outcome) == [f"Change {n}" for n in (5, 4, 3, 2, 1)] and not outcome.truncated
    outcome = await succeed(gh, "commits", {"limit": 4})
    assert titles(outcome) == [f"Change {n}" for n in (5, 4, 3, 2)] and outcome.truncated
    assert titles(await succeed(gh, "commits", {"path": "Change 2"})) == ["Change 2"]


async def test_a_comparison(gh):
    base = (await succeed(gh, "commits")).data["items"][2]["sha"]
    outcome = await succeed(gh, "compare", {"base": base, "head": "main"})
    assert titles(outcome) == ["Change 5", "Change 4"]


async def test_a_merged_pull_request(gh, api):
    commit(api, "Base", 5, new_branch="release")
    commit(api, "Fix", 4, branch="release", new_branch="fix")
    pull = {"title": "Fix the pool", "base": "release", "head": "fix"}
    eventually(lambda: api.post(f"/repos/{REPO}/pulls", json=pull).is_success, 60, 0.2)
    merge = f"/repos/{REPO}/pulls/1/merge"
    eventually(lambda: api.post(merge, json={"Do": "merge"}).is_success, 60, 0.2)
    (row,) = (await succeed(gh, "pulls")).data["items"]
    merged = (await succeed(gh, "commits", {"ref": "release"})).data["items"][0]
    assert (row["title"], row["branch"], row["sha"]) == ("Fix the pool", "release", merged["sha"])


async def test_a_wrong_token(gh, monkeypatch):
    monkeypatch.setenv("GITEA_TOKEN", "0123456789" * 4)
    assert (await fail(gh, "commits")).category == "auth"
