"""Filter a live source's posts by language."""

from collections.abc import Iterable

from kelma.text.arabizi.posts import is_arabizi_in_live_stream
from kelma.text.language_detection import WORD, is_other_language
from kelma.text.normalization import IGNORED_CHARACTERS

ARABIC_SCRIPT_LANGUAGES = {"fa", "ur", "ps", "ckb", "ku", "sd", "ug"}


def is_arabic(text: str, language_tags: Iterable[object] = ()) -> bool:
    """Return whether `text` is Arabic or Arabizi. A single letter, as in ٩( ᐛ )و, is not a word.

    Many Arabic posts are tagged `en`, their app's language, so `language_tags` only exclude other Arabic-script
    languages, which a short text may not reveal.
    """
    languages = {str(tag).partition("-")[0].lower() for tag in language_tags}
    if languages & ARABIC_SCRIPT_LANGUAGES and "ar" not in languages:
        return False
    if not text.isascii() and any(WORD.search(IGNORED_CHARACTERS.sub("", word)) for word in text.split()):
        return not is_other_language(text)
    return is_arabizi_in_live_stream(text)
