"""A benchmark measurement with its limits."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Measurement:
    name: str
    value: float
    unit: str = ""
    maximum: float | None = None
    minimum: float | None = None

    @property
    def is_out_of_bounds(self) -> bool:
        is_too_high = self.maximum is not None and self.value > self.maximum
        is_too_low = self.minimum is not None and self.value < self.minimum
        return is_too_high or is_too_low

    def __str__(self) -> str:
        limit = f"at most {self.maximum:,g}" if self.maximum else f"at least {self.minimum:,g}" if self.minimum else ""
        value = f"{self.value:,.{0 if abs(self.value) >= 100 else 2}f}"
        return f"{value:>10} {self.unit:<8} {limit:<14} {'MISSED' if self.is_out_of_bounds else '':<7} {self.name}"
