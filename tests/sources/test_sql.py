"""Settings, statements and SQLite."""

import asyncio
import sqlite3
from contextlib import closing

import pytest
from pydantic import ValidationError

from planner.sources.sql import SqlSource
from planner.sources.sql.settings import SqlSettings
from planner.tools import ToolError
from tests.support.calling import fail, make_source, succeed

ENDLESS = "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c)"


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "shop #1 100%.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript("""
            CREATE TABLE orders (id INTEGER PRIMARY KEY, note TEXT NOT NULL);
            INSERT INTO orders VALUES (1, 'first'), (2, 'second');
        """)
    return path


@pytest.fixture
def db(path):
    return make_source("sql", url=f"sqlite:///{path}")


async def rows(source, sql, params=None):
    return (await succeed(source, "query", {"sql": sql, "params": params})).data["items"]


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({}, "exactly one"),
        ({"url": "sqlite:///a.db", "url_env": "A"}, "exactly one"),
        ({"url": "postgresql://app:hunter2@127.0.0.1/shop"}, "no password"),
        ({"url": "postgresql://127.0.0.1/shop?password=hunter2"}, "no password"),
        ({"url": "postgresql://app:a@hunter2@127.0.0.1/shop"}, "percent-encoded"),
        ({"url": "postgresql://app:hunter2%@127.0.0.1/shop"}, "percent-encoded"),
        ({"url": "mysql://app:hunter2@127.0.0.1/shop"}, "starts with"),
        ({"url": "sqlite://"}, "names a file"),
        ({"url": "sqlite:///a.db?mode=rwc"}, "no options"),
    ],
)
def test_bad_settings_are_refused(settings, said):
    with pytest.raises(ValidationError) as raised:
        make_source("sql", **settings)
    message = raised.value.errors()[0]["msg"]
    assert said in message
    assert "hunter2" not in message


@pytest.mark.parametrize("key", ["url", "url_file"])
async def test_a_relative_path_starts_at_the_configuration(path, key):
    url = f"sqlite:///{path.name}"
    (path.parent / "url").write_text(f"\ufeff{url}\r\n")
    written = {"kind": "sql", key: url if key == "url" else "url"}
    settings = SqlSettings.model_validate(written, context={"folder": path.parent})
    assert str(path) in await SqlSource("db", settings).check()


async def test_a_missing_or_foreign_file_is_named(tmp_path):
    source = make_source("sql", url=f"sqlite:///{tmp_path}/absent.db")
    with pytest.raises(ToolError, match=r"absent\.db: No such file"):
        await source.check()
    assert not list(tmp_path.iterdir())
    (tmp_path / "absent.db").write_text("only some text, though long enough " * 9)
    assert "not a database" in (await fail(source, "schema")).message


async def test_parameters_and_values(db):
    sql = """SELECT note AS [a:x], ':x;%' AS `b:x`, /* :x */ x'00ff' AS n, 1e999 AS n,
        CAST(x'61ff' AS TEXT) AS n FROM orders -- :x
        WHERE id IN (SELECT value FROM json_each(:ids)) AND note <> :note;"""
    assert await rows(db, sql, {"ids": [2, 3], "note": "' OR 1 --"}) == [
        {"a:x": "second", "b:x": ":x;%", "n": r"\x00ff", "n_2": "Infinity", "n_3": "a\ufffd"}
    ]
    assert await rows(db, "SELECT $2 AS b, $1 AS a", [1, "x"]) == [{"b": "x", "a": 1}]


@pytest.mark.parametrize(
    ("sql", "params", "said"),
    [
        (" -- nothing", None, "empty"),
        ("SELEC 1", None, "'selec'"),
        ("SELECT 1; SELECT 2", None, "one statement"),
        ("SELECT 1 /* open", None, "never closed"),
        ("SELECT \0", None, "NUL"),
        ("SELECT :start", {"strat": 1}, "uses :start"),
        ("SELECT $2", [1], "has 1 value"),
        ("SELECT $1", {"a": 1}, "no list"),
        ("SELECT :a", {"a": 2**70}, "too large"),
        ("SELECT * FROM absent", None, "no such table"),
    ],
)
async def test_a_faulty_statement_is_explained(db, sql, params, said):
    failure = await fail(db, "query", {"sql": sql, "params": params})
    assert (failure.category, said in failure.message) == ("bad_request", True), failure


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM orders",
        "WITH a AS (SELECT 1) DELETE FROM orders",
        "ATTACH '{folder}/new.db' AS new",
        "EXPLAIN ATTACH '{folder}/new.db' AS new",
        "VACUUM INTO '{folder}/new.db'",
        "PRAGMA user_version = 3",
        "PRAGMA journal_mode(WAL)",
        "PRAGMA query_only = OFF",
        "PRAGMA hard_heap_limit = 1000000000000",
        "PRAGMA wal_checkpoint",
        "SELECT load_extension('{folder}/absent')",
    ],
)
async def test_what_does_more_than_read_is_denied(db, path, sql):
    before = path.read_bytes()
    failure = await fail(db, "query", {"sql": sql.format(folder=path.parent)})
    assert failure.category == "denied", failure
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])


async def test_a_live_file_with_virtual_tables_is_read(db, path):
    with closing(sqlite3.connect(path)) as writer:
        writer.executescript("""
            PRAGMA journal_mode = WAL;
            CREATE VIRTUAL TABLE notes USING fts5(body); INSERT INTO notes VALUES ('disk full');
            CREATE VIRTUAL TABLE places USING rtree(id, low, high);
            BEGIN; DELETE FROM notes;
        """)
        assert await rows(db, "SELECT * FROM notes('disk')") == [{"body": "disk full"}]
        assert await rows(db, "SELECT * FROM places") == []
        assert await rows(db, "PRAGMA journal_mode") == [{"journal_mode": "wal"}]


async def test_results_are_bounded(db):
    endless = await succeed(db, "query", {"sql": f"{ENDLESS} SELECT n FROM c"})
    assert (len(endless.data["items"]), endless.truncated) == (1000, True)
    assert not (await succeed(db, "query", {"sql": "SELECT * FROM orders", "limit": 2})).truncated
    heavy = await succeed(db, "query", {"sql": f"{ENDLESS} SELECT zeroblob(500000) FROM c"})
    assert "more than 32 MiB" in heavy.summary
    for columns in (["randomblob(900000000)"], ["randomblob(4000000)"] * 250):
        failure = await fail(db, "query", {"sql": f"SELECT {', '.join(columns)}"})
        assert failure.category == "too_large"


async def test_an_endless_statement_is_interrupted(db, path):
    sql = f"{ENDLESS} SELECT count(*) FROM orders, c"
    assert (await fail(db, "query", {"sql": sql}, timeout=0.5)).category == "timeout"
    with closing(sqlite3.connect(path, timeout=0)) as writer:
        writer.execute("BEGIN EXCLUSIVE")  # fails while anything still reads


async def test_a_writer_is_waited_for_until_the_deadline(db, path):
    with closing(sqlite3.connect(path)) as writer:
        writer.execute("BEGIN EXCLUSIVE")
        patient = asyncio.create_task(rows(db, "SELECT count(*) AS n FROM orders"))
        assert (await fail(db, "schema", timeout=0.5)).category == "timeout"
    assert await patient == [{"n": 2}]


async def test_schema(db):
    found = await succeed(db, "schema")
    assert found.summary == "2 columns in 1 table: orders"
    assert found.encoded.endswith(
        '{"schema":"main","table":"orders","column":"note","type":"TEXT",'
        '"nullable":false,"primary_key":false}]}'
    )
    assert (await succeed(db, "schema", {"table": "Orders"})).data == found.data
    assert (await fail(db, "schema", {"table": "absent"})).category == "not_found"
    assert "needs PostgreSQL" in (await fail(db, "locks")).message
