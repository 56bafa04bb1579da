"""A scripted model that speaks both wire protocols, and refuses what the real servers would.

A script is a list of replies, or a function from the request to one. A reply is made of `gather`,
`read`, `report`, `call` and plain text: one of them, or a tuple. A web `Reply` is sent as it is.
"""

import itertools
import json
import re
from contextlib import contextmanager
from dataclasses import dataclass

from tests.support.web_server import Reply, WebServer

PROVIDERS = ["openai", "anthropic"]
CUT_OFF = object()
"""In a reply, says that it ended at the token limit."""


@dataclass
class Call:
    name: str
    arguments: object


call = Call


def gather(*branches):
    return Call("gather_evidence", {"branches": list(branches)})


def read(branch, **how):
    return Call("read_evidence", {"branch": branch, **how})


def report(summary="Done", **findings):
    """`report("…", claim=["branch"])`"""
    listed = [{"claim": claim, "branches": cited} for claim, cited in findings.items()]
    return Call("report", {"summary": summary, "findings": listed})


@dataclass
class Asked:
    """A request, in neither protocol's form."""

    body: dict
    headers: object
    system: str
    opening: str
    functions: list
    told: list
    """For each of the model's earlier replies, the texts that it got back."""

    @property
    def last(self):
        return "\n".join(self.told[-1])

    @property
    def text(self):
        return "\n".join([self.system, self.opening, *itertools.chain(*self.told)])


class Model:
    def __init__(self, provider, script, server):
        self.provider, self.script, self.server = provider, script, server
        self.asked = []
        self._ids = itertools.count()

    def settings(self, **more):
        url = self.server.url + "/v1" * (self.provider == "openai")
        return {"provider": self.provider, "name": "scripted", "base_url": url, **more}

    def answer(self, request):
        read_request, write = _PROTOCOLS[self.provider]
        try:
            asked = Asked(body := json.loads(request.body), request.headers, *read_request(body))
        except AssertionError as error:
            return Reply({"error": {"message": f"invalid request: {error}"}}, 400)
        self.asked.append(asked)
        step = self.script if callable(self.script) else self.script[len(self.asked) - 1]
        reply = step(asked) if callable(step) else step
        if isinstance(reply, Reply):
            return reply
        parts = reply if isinstance(reply, tuple) else (reply,)
        text = "".join(part for part in parts if isinstance(part, str))
        calls = [(f"id_{next(self._ids)}", part) for part in parts if isinstance(part, Call)]
        return Reply(write(text, calls, CUT_OFF in parts))


@contextmanager
def scripted_model(script, provider="openai"):
    with WebServer() as server:
        model = Model(provider, script, server)
        server.routes["/v1/chat/completions" if provider == "openai" else "/v1/messages"] = (
            model.answer
        )
        yield model


def _read_openai(body):
    system, opening, *rest = body["messages"]
    assert (system["role"], opening["role"]) == ("system", "user")
    told, owed = [], []
    for message in rest:
        if message["role"] == "tool":
            assert owed and message["tool_call_id"] == owed.pop(0), "answers out of order"
        else:
            assert not owed, "a call has no answer"
        if message["role"] == "assistant":
            told.append([])
            for made in message.get("tool_calls", []):
                assert isinstance(json.loads(made["function"]["arguments"]), dict)
                owed.append(made["id"])
        else:
            told[-1].append(message["content"])
    assert not owed, "a call has no answer"
    functions = [tool["function"]["name"] for tool in body["tools"]]
    return system["content"], opening["content"], functions, told


def _write_openai(text, calls, cut_off):
    def arguments(made):
        return made.arguments if isinstance(made.arguments, str) else json.dumps(made.arguments)

    message = {"role": "assistant", "content": text or None}
    if calls:
        message["tool_calls"] = [
            {"id": key, "type": "function", "function": {"name": c.name, "arguments": arguments(c)}}
            for key, c in calls
        ]
    ending = "length" if cut_off else "tool_calls" if calls else "stop"
    choice = {"index": 0, "message": message, "finish_reason": ending}
    return {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 10}}


def _read_anthropic(body):
    opening, *rest = body["messages"]
    assert body["max_tokens"] and opening["role"] == "user"
    told = []
    for said, answered in zip(rest[::2], rest[1::2], strict=True):
        assert (said["role"], answered["role"]) == ("assistant", "user")
        assert said["content"] and answered["content"], "empty content"
        blocks = [*said["content"], *answered["content"]]
        assert all(block["text"].strip() for block in blocks if block["type"] == "text")
        uses = [block for block in said["content"] if block["type"] == "tool_use"]
        assert all(isinstance(use["input"], dict) for use in uses)
        assert all(re.fullmatch(r"[\w-]{1,64}", use["name"]) for use in uses)
        results = answered["content"][: len(uses)]
        assert [r.get("tool_use_id") for r in results] == [use["id"] for use in uses]
        told.append([block.get("content") or block["text"] for block in answered["content"]])
    return body["system"], opening["content"], [tool["name"] for tool in body["tools"]], told


def _write_anthropic(text, calls, cut_off):
    content = [{"type": "text", "text": text}] * bool(text)
    content += [
        {"type": "tool_use", "id": k, "name": c.name, "input": c.arguments} for k, c in calls
    ]
    ending = "max_tokens" if cut_off else "tool_use" if calls else "end_turn"
    usage = {"input_tokens": 100, "output_tokens": 10}
    return {"type": "message", "content": content, "stop_reason": ending, "usage": usage}


_PROTOCOLS = {
    "openai": (_read_openai, _write_openai),
    "anthropic": (_read_anthropic, _write_anthropic),
}
