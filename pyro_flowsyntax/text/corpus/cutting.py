"""How running text is cut into sentences and words. A model keeps its own, for new text."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Cutting:
    language: str | None = None  # None goes by the script
    rules: int = 2  # 1 is the cutting of models that do not say
