"""The detector on the tiny model. Its scores are random, so these tests depend only on the lexicon."""

from datetime import UTC, datetime

import pytest

from kelma import Detector
from kelma.errors import KelmaError
from kelma.records import Decision
from kelma.samples import load_sample_posts


@pytest.fixture(scope="module")
def detector(tiny_model):
    return Detector(tiny_model)


def list_flagged_tokens(detector, text, **options):
    [tokens] = detector.analyze([text], "fast", meaning_threshold=0, **options)
    return [(token.text, token.label, token.correction) for token in tokens if token.label != "normal"]


def test_tokens_have_offsets_corrections_and_reasons(detector):
    text = "😂 رحت المتسشفى امبااارح"
    [tokens] = detector.analyze([text])
    assert [(text[token.start : token.end], token.word) for token in tokens][-1] == ("امبااارح", "امبارح")
    assert (tokens[1].label, tokens[1].correction) == ("misspelled", "المستشفى")
    assert "close to a known word" in tokens[1].reason


def test_text_without_arabic_has_no_tokens(detector):
    assert detector.analyze(["", "ok"]) == [[], []]


def test_depth_selects_watched_or_all_words(detector):
    def list_scored_words(*options):
        [examined] = detector.examine(["كان في ناس في البيت"], *options)
        return [span.word for span, evidence in examined if evidence.relevance is not None]

    assert list_scored_words("fast") == []
    assert list_scored_words("fast", {"بيت"}) == ["البيت"]
    assert len(list_scored_words("full")) == 5


def test_fast_depth_scores_only_ambiguous_words(detector):
    texts = [post.text for post in load_sample_posts(datetime.now(UTC))]
    tokens = [token for tokens in detector.analyze(texts, "fast") for token in tokens]
    scored = [token for token in tokens if token.relevance is not None]
    assert 0 < len(scored) < len(tokens) / 25
    assert {"normal", "misspelled"} <= {token.label for token in scored}


def test_split_word_gets_one_correction(detector):
    assert [correction for *_, correction in list_flagged_tokens(detector, "رحت المست شفى امبارح")] == ["المستشفى", ""]


@pytest.mark.parametrize(
    ("flagged_text", "exempt_text"),
    [
        ("رايح المستشف", "رايح المستشف… https://example.com/a"),
        ("تحياالجمهورية", "#تحياالجمهورية"),
        ("كان في كرنجوف", "من این كرنجوف را خیلی دوست دارم و می‌خواهم بخرم"),
    ],
    ids=["a truncated word", "a hashtag", "a Persian post"],
)
def test_context_exempts_unknown_word(detector, flagged_text, exempt_text):
    assert list_flagged_tokens(detector, flagged_text)
    assert not list_flagged_tokens(detector, exempt_text)


@pytest.mark.parametrize("text", ["قابلت الدكتور فلانتو", "قابلت د. فلانتو"])
def test_unknown_word_after_title_is_name(detector, text):
    assert [examined[-1][1].basis == "name" for examined in detector.examine(["كان في فلانتو", text])] == [False, True]


def test_baseline_words_are_not_flagged(detector):
    baseline_detector = detector.with_baseline(
        [f"{word} كرنجوف" for word in ("ده", "يا", "كل", "في", "مع")], detector.calibration
    )
    assert list_flagged_tokens(detector, "كان في كرنجوف") == [("كرنجوف", "novel", None)]
    assert list_flagged_tokens(baseline_detector, "كان في كرنجوف") == []


def test_decision_applies_to_clitic_forms(tiny_model):
    reviewed_detector = Detector(tiny_model, decisions={"زغبوطش": Decision("misspelled", "زغلول")})
    assert list_flagged_tokens(reviewed_detector, "كان بالزغبوطش") == [("بالزغبوطش", "misspelled", "بالزغلول")]


def test_single_string_is_refused(detector):
    with pytest.raises(TypeError, match="list of texts"):
        detector.analyze("نص واحد")


def test_unknown_depth_is_refused(detector):
    with pytest.raises(KelmaError, match="fast or full"):
        detector.analyze(["نص"], "deep")


def test_threshold_out_of_range_is_refused(detector):
    with pytest.raises(KelmaError, match="between 0 and 1"):
        detector.analyze(["نص"], novel_threshold=50)


def test_repost_is_scored_from_cache(detector, monkeypatch):
    text = "الماتش كان جميل والناس مبسوطة بيه"
    first_result, requests = detector.analyze([text]), []
    score = detector.scorer.score_words
    monkeypatch.setattr(
        detector.scorer, "score_words", lambda *arguments: requests.extend(arguments[0]) or score(*arguments)
    )
    assert detector.analyze([f"@someone {text}"])[0][0].relevance == first_result[0][0].relevance
    assert not requests
    detector.analyze([f"{text} جدا"])
    assert requests
