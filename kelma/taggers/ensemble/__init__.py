"""An ensemble tagger that trains on a few labelled posts and self-trains on an unlabelled pool."""

from kelma.taggers.ensemble.explanation import explain_prediction
from kelma.taggers.ensemble.model import load_tagger
from kelma.taggers.ensemble.options import Options
from kelma.taggers.ensemble.plotting import plot_report
from kelma.taggers.ensemble.training import get_pool_labels, train_tagger

__all__ = ["Options", "explain_prediction", "get_pool_labels", "load_tagger", "plot_report", "train_tagger"]
