"""What fuzzing cannot show: that the document leaves nothing out, and its examples work."""

import json

import pytest
from jsonschema import Draft202012Validator

from planner.render.exports import FORMATS
from planner.web.openapi import replies
from planner.web.openapi.document import openapi_document
from tests.openapi.conftest import proposal
from tests.support.installation import ROOT

DOCUMENT = openapi_document()
OPERATIONS = {
    operation["operationId"]: operation
    for methods in DOCUMENT["paths"].values()
    for operation in methods.values()
}


def examples_of(name):
    body = OPERATIONS[name]["requestBody"]["content"]["application/json"]
    return (
        [body["example"]] if "example" in body else [e["value"] for e in body["examples"].values()]
    )


def fits_exactly(model, text):
    model.model_validate_json(text, strict=True, extra="forbid")


@pytest.mark.parametrize("name", OPERATIONS)
def test_each_route_is_described_in_routes_yaml(name):
    operation = OPERATIONS[name]
    assert operation.get("tags") and {"400", "503"} <= operation["responses"].keys()
    assert not operation["security"] or "401" in operation["responses"]
    for parameter in operation["parameters"]:
        assert parameter.keys() >= {"name", "in", "schema", "description"}
    assert "requestBody" not in operation or examples_of(name)


def test_the_examples_of_replies_fit_their_schemas():
    fits_exactly(replies.Turn, json.dumps(DOCUMENT["components"]["schemas"]["Turn"]["examples"][0]))
    for schema in DOCUMENT["components"]["schemas"].values():
        Draft202012Validator.check_schema(schema)


def test_replies_have_no_key_that_the_document_lacks(site, turns):
    for turn in vars(turns).values():
        fits_exactly(replies.Turn, site.api.get(f"/api/turns/{turn}").text)
        fits_exactly(replies.JsonExport, site.api.get(f"/api/turns/{turn}/export").text)
    fits_exactly(replies.TurnPage, site.api.get("/api/turns?limit=2").text)
    fits_exactly(replies.Tools, site.api.get("/api/tools").text)
    fits_exactly(replies.Errors, site.api.post("/api/turns", json={"plan": "["}).text)
    fits_exactly(replies.Health, site.api.get("/healthz").text)
    exports = list((ROOT / "tests" / "compatibility" / "format-1").glob("*.json"))
    assert exports
    for export in exports:
        fits_exactly(replies.JsonExport, export.read_text())


def test_unfinished_turns_export_in_every_format(site, turns):
    for turn in (turns.to_approve, turns.proposed):
        for name in FORMATS:
            assert site.api.get(f"/api/turns/{turn}/export?format={name}").status_code == 200, name


def test_the_examples_of_requests_are_accepted(site, turns):
    addresses = {
        "start_turn": "/api/turns",
        "approve_call": f"/api/turns/{turns.to_approve}/approve",
        "deny_call": f"/api/turns/{turns.to_deny}/deny",
        "deliver_alerts": "/api/alerts/alertmanager",
    }
    for name, address in addresses.items():
        for example in examples_of(name):
            reply = site.api.post(address, json=example)
            assert reply.status_code == 202 and "errors" not in reply.json(), reply.text
    for example in examples_of("accept_proposal"):
        reply = site.api.post(f"/api/turns/{proposal(site)}/accept", json=example)
        assert reply.status_code == 202, reply.text
