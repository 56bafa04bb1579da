"""The two wire protocols: OpenAI's Chat Completions and Anthropic's Messages."""

import json
from collections.abc import Iterator
from typing import Any, Protocol

from planner.agent.functions import FUNCTIONS
from planner.agent.messages import Conversation, Exchange, FunctionCall, Said
from planner.agent.reading import as_mapping
from planner.agent.settings import ModelSettings

_NOTHING = "(no reply)"


class Provider(Protocol):
    url: str
    path: str

    def headers(self, key: str | None) -> dict[str, str]: ...
    def request(self, conversation: Conversation) -> dict[str, Any]: ...
    def read(self, reply: Any) -> Said: ...
    def adapt_to(self, refusal: str) -> None:
        """Change later requests, where the server has said how."""


class ChatCompletions:
    path = "/chat/completions"

    def __init__(self, settings: ModelSettings) -> None:
        self.url = settings.base_url or "https://api.openai.com/v1"
        self._settings = settings
        # Local servers know the older name; OpenAI's newer models refuse it, and say so.
        self._limit_key = "max_tokens"

    def headers(self, key: str | None) -> dict[str, str]:
        return {"Authorization": f"Bearer {key}"} if key else {}

    def request(self, conversation: Conversation) -> dict[str, Any]:
        return {
            "model": self._settings.name,
            self._limit_key: conversation.longest_reply,
            "tools": [{"type": "function", "function": function} for function in FUNCTIONS],
            "messages": [
                {"role": "system", "content": conversation.instructions},
                {"role": "user", "content": conversation.opening},
                *(message for one in conversation.exchanges for message in self._messages(one)),
            ],
        }

    def read(self, reply: Any) -> Said:
        choice, usage = reply["choices"][0], reply.get("usage") or {}
        message = choice["message"]
        calls, content = message.get("tool_calls") or [], message.get("content") or ""
        if isinstance(content, list):
            content = "".join(part.get("text", "") for part in content)
        carry = {
            "reasoning_content": message.get("reasoning_content"),
            "extra": [call.get("extra_content") for call in calls],
        }
        return Said(
            text=str(content or message.get("refusal") or ""),
            calls=[
                FunctionCall(str(c.get("id") or ""), str(f.get("name")), f.get("arguments"))
                for c in calls
                for f in [c["function"]]
            ],
            carry={key: value for key, value in carry.items() if any(value or ())},
            cut_off=choice.get("finish_reason") == "length",
            input_tokens=_count(usage, "prompt_tokens"),
            output_tokens=_count(usage, "completion_tokens"),
        )

    def adapt_to(self, refusal: str) -> None:
        if "max_completion_tokens" in refusal:
            self._limit_key = "max_completion_tokens"

    def _messages(self, exchange: Exchange) -> Iterator[dict[str, Any]]:
        said = exchange.said
        own: dict[str, Any] = {"role": "assistant", "content": said.text}
        if reasoning := said.carry.get("reasoning_content"):
            own["reasoning_content"] = reasoning
        extras = dict(enumerate(said.carry.get("extra", ())))
        calls = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": json.dumps(_sendable(call))},
                **({"extra_content": extras[index]} if extras.get(index) else {}),
            }
            for index, call in enumerate(said.calls)
        ]
        yield own | ({"tool_calls": calls} if calls else {"content": said.text or _NOTHING})
        # Some servers take no user message straight after a tool's, so the remark joins the last.
        answers = list(exchange.answers)
        if answers and exchange.remark:
            answers[-1] += f"\n\n{exchange.remark}"
        for call, answer in zip(said.calls, answers, strict=True):
            yield {"role": "tool", "tool_call_id": call.id, "content": answer}
        if not answers:
            yield {"role": "user", "content": exchange.remark}


class Messages:
    def __init__(self, settings: ModelSettings) -> None:
        self.url = settings.base_url or "https://api.anthropic.com"
        self.path = "/messages" if self.url.rstrip("/").endswith("/v1") else "/v1/messages"
        self._settings = settings

    def headers(self, key: str | None) -> dict[str, str]:
        return {"anthropic-version": "2023-06-01", **({"x-api-key": key} if key else {})}

    def request(self, conversation: Conversation) -> dict[str, Any]:
        return {
            "model": self._settings.name,
            "max_tokens": conversation.longest_reply,
            "system": conversation.instructions,
            "tools": [
                {
                    "name": f["name"],
                    "description": f["description"],
                    "input_schema": f["parameters"],
                }
                for f in FUNCTIONS
            ],
            "messages": [
                {"role": "user", "content": conversation.opening},
                *(message for one in conversation.exchanges for message in self._messages(one)),
            ],
        }

    def read(self, reply: Any) -> Said:
        blocks, usage = reply["content"], reply.get("usage") or {}
        thinking = [block for block in blocks if block["type"].endswith("thinking")]
        cached = ("cache_read_input_tokens", "cache_creation_input_tokens")
        return Said(
            text="".join(block["text"] for block in blocks if block["type"] == "text"),
            calls=[
                FunctionCall(str(block.get("id") or ""), str(block["name"]), block.get("input"))
                for block in blocks
                if block["type"] == "tool_use"
            ],
            carry={"thinking": thinking} if thinking else {},
            cut_off=reply.get("stop_reason") in ("max_tokens", "model_context_window_exceeded"),
            input_tokens=_count(usage, "input_tokens", *cached),
            output_tokens=_count(usage, "output_tokens"),
        )

    def adapt_to(self, refusal: str) -> None:
        pass

    def _messages(self, exchange: Exchange) -> Iterator[dict[str, Any]]:
        said = exchange.said
        text = said.text.strip() or ("" if said.calls else _NOTHING)
        uses = [
            {"type": "tool_use", "id": call.id, "name": call.name, "input": _sendable(call)}
            for call in said.calls
        ]
        results = [
            {"type": "tool_result", "tool_use_id": call.id, "content": answer}
            for call, answer in zip(said.calls, exchange.answers, strict=True)
        ]
        own = [*said.carry.get("thinking", ()), *_text_block(text), *uses]
        yield {"role": "assistant", "content": own}
        yield {"role": "user", "content": [*results, *_text_block(exchange.remark)]}


def _text_block(text: str) -> list[dict[str, str]]:
    return [{"type": "text", "text": text}] if text else []


def _sendable(call: FunctionCall) -> dict[str, Any]:
    """Servers refuse a history that holds a call which they cannot parse."""
    return as_mapping(call.arguments) or {}


def _count(usage: dict[str, Any], *keys: str) -> int | None:
    counts = [usage[key] for key in keys if isinstance(usage.get(key), int)]
    return sum(counts) if counts else None
