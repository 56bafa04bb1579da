"""Values at the edge of what a database or a clock holds, which a short fuzzing run may miss."""

import json

HUGE = "9" * 30
TIMES = ["0001-01-01T00:00:00+14:00", "0001-01-01", "9999-12-31", "9999-12-31T23:59:59-14:00", HUGE]
TEXTS = ["a\0b", "a\ud800b", "x" * 5000]


def test_a_nul_in_a_path_is_refused_before_any_query(client):
    # Without the `db` fixture a query fails, as this one would on PostgreSQL.
    for path in ("/api/turns/a%00b", "/turns/a%00b", "/sign-in/a%00b"):
        assert client.get(path, headers={"Authorization": "Bearer any"}).status_code == 404


def test_none_is_a_server_error(site, turns):
    def check(method, path, body=None, **options):
        content = None if body is None else json.dumps(body)
        reply = site.api.request(method, f"/api{path}", content=content, **options)
        assert reply.status_code < 500, (path, ascii(body)[:100], options)

    for action in ("cancel", "retry", "pin", "unpin", "accept"):
        check("POST", f"/turns/a%00b/{action}")
    for path in ("/turns/a%00b", "/turns/a%00b/export", f"/turns/{turns.partial}?revision={HUGE}"):
        check("GET", path)
    for name in ("q", "source", "actor", "workspace", "limit", "since", "until", "cursor"):
        for value in (*TIMES, "a\0b", "2026-03-01_a\0b"):
            check("GET", "/turns", params={name: value})
    for value in (*TIMES, *TEXTS):
        alert = {"labels": {"alertname": "HighErrorRate", value: value}}
        for more in ({"startsAt": value}, {"annotations": {"summary": value}}):
            check("POST", "/alerts/alertmanager", {"alerts": [alert | more]})
        check("POST", "/turns", {"question": value, "window": {"end": value}})
        check("POST", "/turns", {"question": value})
        check("POST", f"/turns/{turns.to_deny}/deny", {"branch": value, "call_id": value})
        check("POST", f"/turns/{turns.proposed}/accept", {"plan": {"branches": [{"id": value}]}})
