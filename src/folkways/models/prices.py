"""What a call costs."""

from dataclasses import dataclass
from typing import Protocol


class Tariff(Protocol):
    def cost(self, input_tokens: int, output_tokens: int, **surcharges: int) -> float | None:
        """In US dollars; None if the price is unknown. `surcharges` are those of a `Reply`."""


@dataclass(frozen=True)
class Price:
    """US dollars for a million tokens."""

    input: float
    output: float

    def cost(self, input_tokens: int, output_tokens: int, **surcharges: int) -> float:
        return (self.input * input_tokens + self.output * output_tokens) / 1e6


FREE = Price(0, 0)


class ListPrice:
    """A hosted model's published price, looked up offline when it is first needed."""

    def __init__(self, vendor: str, model: str) -> None:
        self._vendor = vendor
        self._model = model
        self._listed = True

    def cost(self, input_tokens: int, output_tokens: int, **surcharges: int) -> float | None:
        if not self._listed:
            return None
        from genai_prices import Usage, calc_price

        usage = Usage(input_tokens=input_tokens, output_tokens=output_tokens, **surcharges)
        try:
            return float(calc_price(usage, self._model, provider_id=self._vendor).total_price)
        except LookupError:
            self._listed = False
            return None
