import random

import pytest

from kelma.errors import KelmaError
from kelma.sources.youtube.targets import build_target_url, parse_reference
from tests.support.fake_youtube import CHANNEL_ID, VIDEO_ID

TEXTS_BY_REFERENCE = {
    VIDEO_ID: [
        VIDEO_ID,
        f"https://www.youtube.com/watch?v={VIDEO_ID}&list=PL1&t=5s",
        f"HTTP://M.YouTube.com/watch?app=desktop&v={VIDEO_ID}#t=1",
        f"youtu.be/{VIDEO_ID}?si=abc",
        f"https://youtu.be/{VIDEO_ID}&t=3",
        f" <https://youtube.com/shorts/{VIDEO_ID}?feature=share>,",
        f"https://www.youtube.com/live/{VIDEO_ID}",
        f"https://www.youtube-nocookie.com/embed/{VIDEO_ID}",
        f"https://studio.youtube.com/video/{VIDEO_ID}/edit",
    ],
    CHANNEL_ID: [CHANNEL_ID, f"https://www.youtube.com/channel/{CHANNEL_ID}/videos"],
    "@my.channel": ["@My.Channel", "\u200f@my.channel\u200e", "https://youtube.com/@My.Channel/shorts?si=1"],
    "@قناة": ["@قناة", "https://www.youtube.com/@%D9%82%D9%86%D8%A7%D8%A9", "youtube.com/%40قناة/"],
    "user/legacy": ["https://www.youtube.com/user/Legacy/featured"],
}


@pytest.mark.parametrize("reference", TEXTS_BY_REFERENCE)
def test_pasted_forms_have_one_reference(reference):
    assert set(map(parse_reference, [*TEXTS_BY_REFERENCE[reference], build_target_url(reference)])) == {reference}


@pytest.mark.parametrize(
    "text",
    [
        *("", "@", "channel", "https://[", "https://www.youtube.com/", "youtube.com/watch?v=short"),
        *("youtube.com/c/Custom", "youtube.com/playlist?list=PL1", "youtube.com/embed/videoseries?list=PL1"),
        *(f"https://youtube.com.example.org/watch?v={VIDEO_ID}", "https://example.org/@channel"),
    ],
)
def test_other_text_is_rejected(text):
    with pytest.raises(KelmaError, match="Can't identify a channel or video"):
        parse_reference(text)


def test_mutated_text_is_rejected_or_has_a_stable_reference():
    rng, texts = random.Random(0), [text for group in TEXTS_BY_REFERENCE.values() for text in group]
    references = set()
    for text in rng.choices(texts, k=2000):
        index = rng.randrange(len(text))
        try:
            references.add(parse_reference(text[:index] + rng.choice("/@%?[:#\0\ud800 aİ") + text[index + 1 :]))
        except KelmaError:
            continue
    assert len(references) > 20
    assert all(parse_reference(build_target_url(reference)) == reference for reference in references)
