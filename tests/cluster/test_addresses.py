import pytest
from django.core.exceptions import ImproperlyConfigured

from evidence_site.database import check_redis_url, postgres_database


def test_a_database_url_is_read_as_libpq_reads_it():
    url = "postgres://evidence:a%2Fb+c@db:6432/turns?sslmode=require&options=-c%20search_path%3De"
    database = postgres_database(url)
    named = [database[key] for key in ("USER", "PASSWORD", "HOST", "PORT", "NAME")]
    assert named == ["evidence", "a/b+c", "db", "6432", "turns"]
    assert database["OPTIONS"]["sslmode"] == "require"
    assert database["OPTIONS"]["options"].endswith("-c search_path=e")


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("mysql://evidence:hunter2@db/turns", "empty for SQLite"),
        ("postgresql://evidence:hunter2@db", "names no database"),
        ("postgresql://evidence:hunter2%@db/turns", "percent-encoded"),
        ("postgresql://evidence:x@hunter2@db/turns", "percent-encoded"),
        ("postgresql://evidence:hunter2/x@db/turns", "percent-encoded"),
    ],
)
def test_a_bad_database_url_is_refused_without_showing_it(url, cause):
    with pytest.raises(ImproperlyConfigured, match=cause) as refusal:
        postgres_database(url)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("url", ["cache:6379", "redis://:hunter2/x@cache"])
def test_a_bad_redis_url_is_refused_without_showing_it(url):
    with pytest.raises(ImproperlyConfigured, match="REDIS_URL must read") as refusal:
        check_redis_url(url)
    assert "hunter2" not in str(refusal.value)
