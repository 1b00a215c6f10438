import pytest

from kelma.formats.glossary.quotations import build_quotation, build_spelling_keys

SPELLING_KEYS = build_spelling_keys(["هنج", "بيهنج", "سوفت وير"])


@pytest.mark.parametrize("keyword", ["هنج", "بيهنــــج", "هنَّج", "بيهنججج", "سوفت وير"])
def test_keyword_is_marked_as_written(keyword):
    spans = build_quotation(f"ده مهنجش، {keyword}!", SPELLING_KEYS)
    assert [(span.text, span.style) for span in spans] == [("ده مهنجش، ", None), (keyword, "Keyword"), ("!", None)]


@pytest.mark.parametrize("filler", ["كلام " * 2000, "ه" * 10_000])
def test_long_post_is_truncated_around_keyword(filler):
    text = "".join(span.text for span in build_quotation(f"{filler} هنج {filler}", SPELLING_KEYS))
    assert (text[0], text[-1], " هنج " in text) == ("…", "…", True)
    assert len(text) < 320


def test_post_without_keyword_is_quoted_from_its_beginning():
    assert [span.text for span in build_quotation("el app\nbyhaneg", SPELLING_KEYS)] == ["el app byhaneg"]


def test_masks_and_links_are_isolated():
    spans = build_quotation("@USER هنج <PHONE> https://a.test/", SPELLING_KEYS)
    assert [span.text for span in spans if span.direction == "ltr"] == ["@USER", "<PHONE>", "https://a.test/"]
