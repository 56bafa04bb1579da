import json

import pytest

from planner.sources.kubernetes.hiding import hide

WORD = "plum-tree-42"
ENTRY = {"name": "DB_PASSWORD", "value": WORD}


@pytest.mark.parametrize(
    "part",
    [
        *(
            {"env": [{"name": name, "value": WORD}]}
            for name in ("PGPASS", "DB_PASSWORD_PROD", "STRIPE_KEY", "REDIS_AUTH", "apiKey")
        ),
        {"env": [{"name": "DB", "value": f"postgres://app:{WORD}@db/shop"}]},
        {"env": [{"name": "DB", "value": f"app:{WORD}@tcp(db:3306)/shop"}]},
        {"env": [{"name": "JAVA_OPTS", "value": f"-Xmx1g -Ddb.password.main={WORD}"}]},
        {"command": ["sh", "-c", f'OPTS="-Xmx1g -Dstripe.key={WORD}" serve']},
        {"data": {"release": f"H4sI{WORD}"}},
        {"args": ["--password", WORD]},
        {"args": ["--password", f"two words {WORD}"]},
        {"args": [f"--db-pass=two words {WORD}"]},
        {"command": ["redis-server", "--requirepass"], "args": [WORD]},
        {"command": ["redis-cli", "-h", "cache", "-a", WORD]},
        {"command": ["mysql", "-u", "root", f"-p{WORD}"]},
        {"command": ["sh", "-c", f"mysqladmin ping -p{WORD} && serve"]},
        {"annotations": {"example.com/db-password-v2": WORD}},
        {"annotations": {"original": json.dumps({"kind": "Secret", "data": {"a": WORD}})}},
        {"annotations": {"original": json.dumps({"env": [{"value": WORD, "name": "PGPASS"}]})}},
        {"data": {"pod.yaml": f"env:\n  - name: DB_PASSWORD\n    value: {WORD}\n"}},
        {"kind": "List", "items": [{"kind": "Secret", "stringData": {"a": WORD}}]},
        {"message": f"failed: EnvVar{{Name:DB_PASSWORD,Value:a,{WORD},ValueFrom:nil,}}"},
        {"message": f"cannot patch {json.dumps(ENTRY)}"},
        {"message": f"cannot patch {json.dumps(json.dumps(ENTRY))}"},
        {"env": [ENTRY], "message": f"login with {WORD} refused"},
    ],
)
def test_a_password_is_hidden(part):
    hidden = json.dumps(hide(part))
    assert WORD not in hidden
    assert "[redacted]" in hidden


def test_evidence_stays():
    part = {
        "env": [
            {"name": "POOL_SIZE", "value": "5"},
            {"name": "KEYCLOAK_URL", "value": "http://keycloak:8080"},
            {"name": "TOKEN_FILE", "value": "/run/token"},
            {"name": "DB_PASSWORD", "valueFrom": {"secretKeyRef": {"name": "db", "key": "pw"}}},
        ],
        "args": ["--port", "8080", "-p", "9090", "--password-file=/run/pw", "--token=$(TOKEN)"],
        "annotations": {"config": '{"a":1}'},
        "message": 'MountVolume.SetUp failed for volume "db" : secret "db" not found',
    }
    assert hide(part) == part
