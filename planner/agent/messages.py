"""A conversation with a model, in no provider's form."""

from dataclasses import dataclass, field
from typing import Any

# Logs and JSON take more tokens than prose does, so this errs on the safe side for most models.
BYTES_PER_TOKEN = 3


def bytes_in(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="replace"))


@dataclass(frozen=True)
class FunctionCall:
    id: str
    name: str
    arguments: Any
    """As the model sent them, which may be anything."""


@dataclass(frozen=True)
class Said:
    text: str
    calls: list[FunctionCall]
    carry: dict[str, Any] = field(default_factory=dict)
    """What the provider wants back untouched, such as signed reasoning."""
    cut_off: bool = False
    input_tokens: int | None = None
    output_tokens: int | None = None


@dataclass(frozen=True)
class Exchange:
    said: Said
    answers: list[str]
    """One for each call, in the model's order."""
    remark: str = ""


@dataclass(frozen=True)
class Conversation:
    instructions: str
    opening: str
    exchanges: list[Exchange]
    longest_reply: int
    """In tokens."""

    @property
    def size(self) -> int:
        texts = [self.instructions, self.opening]
        for exchange in self.exchanges:
            texts += [exchange.said.text, str(exchange.said.calls), exchange.remark]
            texts += exchange.answers
        return sum(map(bytes_in, texts))
