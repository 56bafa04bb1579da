import itertools
import time
import tracemalloc

import pytest
from pydantic import ValidationError

from planner.engine.limits import MIB
from tests.support.calling import fail, make_source, succeed
from tests.support.servers.github import REPO, SIGNATURE, ago, github
from tests.support.web_server import Reply


@pytest.fixture
def hub():
    with github() as hub:
        yield hub


@pytest.fixture
async def gh(hub, tmp_path):
    source = make_source("github", "gh", **hub.settings(tmp_path))
    yield source
    await source.close()


def column(outcome, name):
    return [row[name] for row in outcome.data["items"]]


async def test_runs_are_filtered_and_newest_first(gh, hub):
    older, newer = hub.add_run(30), hub.add_run(5)
    hub.add_run(4, "success")
    hub.add_run(3, head_branch="next")
    outcome = await succeed(gh, "runs", {"status": "failure", "branch": "main"})
    assert column(outcome, "id") == [newer["id"], older["id"]]
    assert column(outcome, "sha") == [newer["head_sha"], older["head_sha"]]
    assert outcome.summary.endswith("newest: CI failure: Shrink the pool")
    assert outcome.link == f"{hub.api.url}/{REPO}/actions?query=is%3Afailure+branch%3Amain"


async def test_a_run_that_began_before_the_window_counts_if_it_reached_into_it(gh, hub):
    failed_late, running = hub.add_run(70, updated_at=ago(20)), hub.add_run(80, None)
    hub.add_run(90)
    hub.add_run(-30)
    assert column(await succeed(gh, "runs"), "id") == [failed_late["id"], running["id"]]


@pytest.mark.parametrize(("count", "is_cut"), [(200, False), (201, True)])
async def test_runs_are_paged_and_the_newest_kept(gh, hub, count, is_cut):
    runs = [hub.add_run(2 + index / 5) for index in range(count)]
    outcome = await succeed(gh, "runs", {"limit": 200})
    assert column(outcome, "id") == [run["id"] for run in runs[:200]]
    assert outcome.truncated == is_cut


async def test_paging_stops_once_there_is_enough(gh, hub):
    for _ in range(300):
        hub.add_run()
    await succeed(gh, "runs", {"limit": 5})
    assert len(hub.api.requests) == 1


async def test_the_end_of_what_github_lists_is_a_cut(gh, hub):
    for _ in range(1001):
        hub.add_run()
    outcome = await succeed(gh, "runs", {"limit": 1000})
    assert outcome.truncated and "where GitHub ends the list" in outcome.summary


async def test_a_misspelt_status_is_not_good_news(gh):
    outcome = await fail(gh, "runs", {"status": "failed"})
    assert outcome.category == "invalid_arguments" and "'failure'" in outcome.message


async def test_jobs_name_the_failing_step(gh, hub):
    run = hub.add_run()
    for index in range(120):
        hub.add_job(run, f"shard {index}", "success")
    hub.add_job(run, "integration")
    outcome = await succeed(gh, "jobs", {"run_id": run["id"]})
    assert column(outcome, "failed_step") == [None] * 120 + ["Run tests"]
    assert outcome.summary.endswith("1 failed: integration at Run tests")
    assert not outcome.truncated


async def test_deployments_carry_their_latest_state(gh, hub):
    hub.add_deployment(200)
    hub.add_deployment(30, ["in_progress", "failure"])
    hub.add_deployment(20, environment="staging")
    hub.add_deployment(10, [])
    outcome = await succeed(gh, "deployments", {"environment": "production"})
    assert column(outcome, "state") == ["pending", "failure"]


async def test_without_a_deployment_the_one_before_is_named(gh, hub):
    last = hub.add_deployment(200)
    outcome = await succeed(gh, "deployments")
    assert outcome.data == {"items": []} and last["sha"][:12] in outcome.summary


async def test_a_state_that_cannot_be_read_is_not_shown_as_pending(gh, hub):
    deployment = hub.add_deployment()
    hub.route(f"/deployments/{deployment['id']}/statuses", Reply({"message": "No"}, 403))
    assert (await fail(gh, "deployments")).category == "auth"


async def test_commits_in_the_window(gh, hub):
    hub.add_commit("Too old", 90)
    hub.add_commit("Shrink the pool\r\n\r\nIt was idle.", 20)
    hub.add_commit("Revert it", 5)
    assert column(await succeed(gh, "commits"), "title") == ["Revert it", "Shrink the pool"]
    outcome = await fail(gh, "commits", {"ref": "mian"})
    assert outcome.category == "not_found" and "mian" in outcome.message


async def test_a_comparison_states_what_github_cut(gh, hub):
    commits = [hub.add_commit(f"Change {index}", 900 - index) for index in range(260)]
    hub.add_comparison("release/1", "main", commits, {"pool.py": "removed"}, behind_by=2)
    outcome = await succeed(gh, "compare", {"base": "release/1", "head": "main"})
    assert column(outcome, "title")[0] == "Change 259"
    assert outcome.data["files"] == [{"path": "pool.py", "change": "deleted"}]
    assert outcome.truncated and "10 older commits" in outcome.summary
    assert "main lacks 2 commits of release/1" in outcome.summary


@pytest.mark.parametrize("ref", ["..", "a...b", "fork:main", ""])
async def test_a_ref_names_one_commit_of_this_repository(gh, hub, ref):
    outcome = await fail(gh, "compare", {"base": ref, "head": "main"})
    assert outcome.category == "invalid_arguments" and not hub.api.requests


async def test_pulls_go_by_when_they_were_merged(gh, hub):
    hub.add_pull("Commented on since", 40, updated_at=ago(1))
    hub.add_pull("Newest", 10)
    hub.add_pull("Closed unmerged", 5, merged_at=None)
    hub.add_pull("Merged long ago", 900, updated_at=ago(2))
    for _ in range(300):
        hub.add_pull("Old", 500)
    assert column(await succeed(gh, "pulls"), "title") == ["Newest", "Commented on since"]
    assert len(hub.api.requests) == 1
    outcome = await succeed(gh, "pulls", {"limit": 1})
    assert column(outcome, "title") == ["Newest"] and outcome.truncated


async def test_an_endless_list_is_left_and_that_is_said(gh, hub):
    for _ in range(2100):
        hub.add_pull(merged_at=None)
    outcome = await succeed(gh, "pulls")
    assert outcome.truncated and "past the first 2,000" in outcome.summary


@pytest.mark.parametrize("operation", ["runs", "deployments", "commits", "pulls"])
async def test_every_field_is_published(gh, hub, operation):
    for add in (hub.add_run, hub.add_deployment, hub.add_commit, hub.add_pull):
        add()
    (row,) = (await succeed(gh, operation)).data["items"]
    assert {f"items[].{name}" for name in row} == set(gh.tools()[operation].output)


async def test_rate_limits_say_how_long_to_wait(gh, hub):
    spent = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": int(time.time()) + 900}
    hub.route("/actions/runs", Reply({"message": "API rate limit exceeded"}, 403, spent))
    outcome = await fail(gh, "runs")
    assert outcome.category == "rate_limited" and 700 < outcome.retry_after <= 900
    hub.route("/actions/runs", Reply({"message": "You have exceeded a secondary rate limit"}, 403))
    outcome = await fail(gh, "runs")
    assert (outcome.category, outcome.retry_after) == ("rate_limited", 60)


@pytest.mark.parametrize("body", [{}, {"status": "ok"}, ["text"]])
@pytest.mark.parametrize("operation", ["deployments", "commits", "pulls"])
async def test_another_kind_of_api_is_not_an_empty_list(gh, hub, operation, body):
    hub.route(f"/{operation}", Reply(body))
    assert (await fail(gh, operation)).category == "source_error"


async def test_a_hidden_repository_points_at_the_token(gh, hub):
    assert await gh.check() == f"{REPO}, default branch main"
    anonymous = make_source("github", repo=REPO, url=hub.url)
    outcome = await fail(anonymous, "runs")
    await anonymous.close()
    assert outcome.category == "not_found" and "token" in outcome.message


async def test_a_silent_server_holds_nothing(gh, hub):
    deployment = hub.add_deployment()
    hub.route(f"/deployments/{deployment['id']}/statuses", lambda _: hub.api.closing.wait() and b"")
    for _ in range(5):
        assert (await fail(gh, "deployments", timeout=0.2)).category == "timeout"
    await succeed(gh, "runs")


@pytest.mark.parametrize(
    ("url", "site"),
    [
        ("https://api.code.test", "https://code.test"),
        ("https://api.code.test/api/v3/", "https://api.code.test"),
        ("https://code.test/hub/api/v3", "https://code.test/hub"),
    ],
)
def test_links_lead_to_the_site_and_not_the_api(url, site):
    source = make_source("github", repo=f"{REPO}.git", url=url)
    assert source.link("/pulls") == f"{site}/{REPO}/pulls"


@pytest.mark.parametrize("repo", ["checkout", "acme/..", "acme/a/b", "acme/a?b"])
def test_a_repository_is_owner_and_name(repo):
    with pytest.raises(ValidationError, match="owner/name"):
        make_source("github", repo=repo, url="http://127.0.0.1")


FAILED = "##[error]Process completed with exit code 1."


async def job_log(gh, hub, log, limit=100, **fields):
    job = hub.add_job(hub.add_run(), log=log, **fields)
    return await succeed(gh, "job_log", {"job_id": job["id"], "limit": limit})


def texts(outcome):
    return [line["text"] for line in outcome.data["lines"]]


def noise(word, count):
    return [f"{word} {index}" for index in range(count)]


async def test_a_short_log_is_whole_and_clean(gh, hub):
    log = b"\xef\xbb\xbf2026-03-01T10:00:00.1234567Z \x1b[31mred\x1b[0m \x00\xff\r\nsecond line"
    outcome = await job_log(gh, hub, Reply(log), limit=2)
    assert texts(outcome) == ["red \ufffd", "second line"] and not outcome.truncated
    assert {line["time"] for line in outcome.data["lines"]} == {"2026-03-01T10:00:00.123456Z"}
    assert "Authorization" not in hub.storage.requests[0].headers
    assert SIGNATURE not in repr(outcome)


@pytest.mark.parametrize("limit", [1, 2, 9, 100, 161, 162])
async def test_the_limit_is_filled_and_the_error_is_in_it(gh, hub, limit):
    log = [*noise("test", 80), FAILED, "Post job cleanup.", *noise("cleaning", 80)]
    outcome = await job_log(gh, hub, log, limit)
    assert len(texts(outcome)) == limit and FAILED in texts(outcome)
    assert outcome.truncated == (limit < len(log))


@pytest.mark.parametrize("fields", [{}, {"steps": []}])
async def test_the_error_survives_a_long_clean_up_that_also_fails(gh, hub, fields):
    log = [*noise("test", 500), "AssertionError: pool", FAILED, "Post job cleanup."]
    log += [*noise("cleaning", 5000), "##[error]Cannot save the cache"]
    outcome = await job_log(gh, hub, log, **fields)
    assert texts(outcome)[88:91] == ["AssertionError: pool", FAILED, "Post job cleanup."]
    assert "exit code 1" in outcome.summary and "412 earlier lines" in outcome.summary


async def test_an_early_error_of_a_long_step_is_kept_too(gh, hub):
    log = ["##[error]pool.py:3: undefined name", *noise("test", 500), FAILED]
    lines = texts(await job_log(gh, hub, log))
    assert (lines[0], *lines[-2:]) == (log[0], "test 499", FAILED)


@pytest.mark.parametrize("ending", [FAILED, "Killed"])
async def test_the_steps_times_tell_its_failure_from_one_that_was_allowed(gh, hub, ending):
    parts = {
        "00:01": ["##[error]An allowed failure"],
        "00:05": ["##[group]Run pytest", *noise("test", 300)],
        "00:09": [ending],
        "00:30": noise("cleaning", 300),
    }
    log = "".join(f"2026-03-01T10:{at}.5Z {line}\n" for at in parts for line in parts[at])
    step = {"started_at": "2026-03-01T11:00:05.000+01:00", "completed_at": "2026-03-01T10:00:09Z"}
    steps = [{"name": "Test", "conclusion": "failure", **step}]
    outcome = await job_log(gh, hub, Reply(log), steps=steps)
    assert texts(outcome)[88:91] == ["test 299", ending, "cleaning 0"]
    assert "allowed" not in outcome.summary


async def test_a_job_that_passed_keeps_its_end(gh, hub):
    outcome = await job_log(gh, hub, noise("test", 101), conclusion="success")
    assert texts(outcome) == noise("test", 101)[1:] and outcome.truncated


async def test_a_huge_log_is_not_held(gh, hub):
    block = (b"x" * 16383 + b"\n") * 64
    log = itertools.chain(itertools.repeat(block, 100), [FAILED.encode()])
    tracemalloc.start()
    try:
        outcome = await job_log(gh, hub, Reply(log), 10_000)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert texts(outcome)[-1] == FAILED and peak < 50 * MIB


async def test_the_download_ends_once_the_failure_is_found(gh, hub):
    failure = f"{FAILED}\nPost job cleanup.\n".encode()
    endless = itertools.chain([failure], itertools.repeat(b"cleaning\n" * 1000))
    assert texts(await job_log(gh, hub, Reply(endless), steps=[]))[0] == FAILED


@pytest.mark.parametrize(
    ("fields", "category", "words"),
    [
        ({}, "not_found", "has expired"),
        ({"log": Reply("BlobNotFound", 404)}, "not_found", "has expired"),
        ({"conclusion": None, "status": "in_progress"}, "not_found", "until the job ends"),
        ({"log": Reply(f"Signature {SIGNATURE} is stale", 403)}, "auth", "403 Forbidden"),
        ({"log": Reply("<html>", headers={"Content-Type": "text/html"})}, "auth", "sign-in"),
        ({"log": b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\nhalf"}, "source_error", "broken"),
    ],
)
async def test_a_log_that_cannot_be_read_says_why(gh, hub, fields, category, words):
    job = hub.add_job(hub.add_run(), **fields)
    outcome = await fail(gh, "job_log", {"job_id": job["id"]})
    assert outcome.category == category and words in outcome.message
    assert SIGNATURE not in outcome.message
