"""A tagger that fine-tunes a pretrained transformer."""

from kelma.taggers.finetune.model import load_tagger
from kelma.taggers.finetune.options import Options
from kelma.taggers.finetune.training import train_tagger

__all__ = ["Options", "load_tagger", "train_tagger"]
