"""Display labels of queues, verdicts, roles and other identifiers. Templates translate them."""

from kelma.formats import term_export
from kelma.services.reviews import entries


def N_(message: str) -> str:
    """Mark `message` for extraction without translating it, as in gettext's convention."""
    return message


QUEUES = {
    "novel": N_("New words"),
    "new_meaning": N_("New meanings"),
    "misspelled": N_("Misspellings"),
    "rising": N_("Rising"),
    "falling": N_("Falling"),
    "expression": N_("Expressions"),
}
# In the order of their shortcut keys, 1 to 7. The first four are also token labels.
VERDICTS = {
    "novel": N_("New word"),
    "new_meaning": N_("New meaning"),
    "misspelled": N_("Misspelled"),
    "normal": N_("Normal"),
    "name": N_("Name"),
    "foreign": N_("Foreign"),
    "noise": N_("Noise"),
}
WORD_CLASSES = {
    "novel": N_("New word"),
    "name": N_("Name"),
    "ordinary": N_("Ordinary word"),
    "misspelled": N_("Misspelled"),
    "foreign": N_("Foreign"),
    "noise": N_("Noise"),
}
ROLES = {"admin": N_("Admin"), "reviewer": N_("Reviewer"), "viewer": N_("Viewer"), "ingest": N_("Sender")}
ENTRY_FIELDS = {
    "headword": N_("Headword"),
    "part_of_speech": N_("Part of speech"),
    "definition": N_("Definition"),
    "standard_equivalent": N_("Standard Arabic equivalent"),
    "gloss": N_("English gloss"),
    "register": N_("Register"),
    "origin": N_("Origin"),
}
WORK_KINDS = {
    "baseline": N_("Counting the baseline's words"),
    "calibration": N_("Calibrating the model"),
    "labelling": N_("Labelling posts"),
    "alerts": N_("Checking live posts for alerts"),
    "regrouping": N_("Regrouping words"),
    "baseline_posts": N_("Indexing the baseline's posts"),
    "rescoring": N_("Scoring posts again"),
    "pruning": N_("Pruning old posts"),
    "ranking": N_("Ranking terms"),
    "meanings": N_("Looking for new meanings"),
    "tagging": N_("Tagging posts"),
}
WORK_UNITS = {
    "posts": N_("Posts left: {count}"),
    "terms": N_("Terms left: {count}"),
    "uses": N_("Uses left: {count}"),
}
PARTS_OF_SPEECH = entries.PARTS_OF_SPEECH
REGISTERS = entries.REGISTERS
NO_ORIGIN = term_export.NO_ORIGIN
EVENTS = {
    "decided": N_("Voted"),
    "settled": N_("Settled"),
    "undone": N_("Undid a vote"),
    "entry": N_("Edited the entry"),
    "picked": N_("Picked an example"),
    "unpicked": N_("Dropped an example"),
    "merged": N_("Merged"),
    "split": N_("Split"),
}
