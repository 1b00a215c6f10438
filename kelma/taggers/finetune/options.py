"""The fine-tuning options."""

from dataclasses import dataclass

from kelma.errors import KelmaError

BACK_TRANSLATION = "back-translation"


@dataclass(frozen=True)
class Options:
    model: str = "FacebookAI/xlm-roberta-base"
    epochs: int = 3  # maximum; training may stop early
    frozen_layers: int | None = None  # bottom layers that are not trained. None: a third of the model's layers
    tuned_layers: int | None = None  # layers above those. None: up to 3/5 of the depth. The rest are dropped
    augment: str | None = None
    bilingual: bool = False
    english_model: str = "FacebookAI/roberta-base"
    translator: str = "facebook/m2m100_418M"
    back_translator: str | None = None  # from English, if the translator supports one direction only
    language: str | None = None  # the translator's code for the posts' language. None: Arabic
    seed: int = 0

    def __post_init__(self) -> None:
        if self.augment not in (None, BACK_TRANSLATION):
            raise KelmaError(f"augment must be {BACK_TRANSLATION} or unset, got {self.augment!r}.")
        for name, minimum in (("epochs", 1), ("frozen_layers", 0), ("tuned_layers", 0)):
            if (value := getattr(self, name)) is not None and value < minimum:
                raise KelmaError(f"{name} must be at least {minimum}, got {value}.")
