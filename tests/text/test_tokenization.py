from unittest.mock import patch

import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from kelma.text import tokenization
from kelma.text.normalization import ALPHABET
from kelma.text.tokenization import clean_word, tokenize


def extract_words(text):
    return [span.word for span in tokenize(text)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("🎉 فرحان👩‍🚀اوي ❤️", "فرحان اوي"),
        ("ﻣﺪﺭﺳﺔ ﻛﺒﻴﺮﺓ", "مدرسة كبيرة"),
        ("ﺳﻼﻡ ﷲ ﷺ", "سلام الله"),
        ("ﺳَﻼﹰﻡ", "سلام"),
        ("کبیر ڤیدیو پیتزا", "كبير فيديو بيتزا"),
        ("مَدْرَسَةٌ حلـــوة ـــ", "مدرسة حلوة"),
        ("كتيييييير جداااا", "كتير جدا"),
        ("ممممكن واللللله تتتتكلم", "ممكن والله تتكلم"),
        ("جــااـاامد", "جامد"),
        ("ههههههه", "هه"),
        ("اه،لا.يمكن؟ابدا(خالص)حلو-وحش", "اه لا يمكن ابدا خالص حلو وحش"),
        ("\u2067مس\u200dاء\u2069 ال\u00adخير\ufeff", "مساء الخير"),
        ("سو\u0654ال ا\u0655سلام ا\u0653خر", "سؤال إسلام آخر"),
        ("@احمد_1 بص www.example.com/قاهرة example.com/نيل HTTP://x.y/بحر هنا", "بص هنا"),
        ("عندي٣كتب و5اقلام okتمام", "عندي كتب و اقلام تمام"),
        ("#يوم_حلو_2027#مصر", "يوم حلو مصر"),
        ("قبل\0بعد \ud83d نص", "قبل بعد نص"),
        ("ق.ت.ل فلسـ.ـطين إسر.ائيل", "قتل فلسطين إسرائيل"),
        ("د.محمد حلو.جميل", "د محمد حلو جميل"),
        ("ح*ار *مهم* الكلام*خلص", "ح*ار مهم الكلام خلص"),
        ("الكل** **كلام مهم** المتنا**", "الكل كلام مهم المتنا**"),
        ("إسـ ـرائيل زغب.وطش", "إسرائيل زغبوطش"),
        ("مصر\u200fجميلة الاهلي\u2066الزمالك #يوم\u200d_حلو", "مصر جميلة الاهلي الزمالك يوم حلو"),
        ("كلام \ufcf2 حل\ufcf2و", "كلام حلو"),
        ("ڛلام ڝباح ٮيت ݣال ۋالله", "سلام صباح بيت كال والله"),
        ("الحمد للللله اللللي كللللل", "الحمد لله اللي كل"),
        ("hello 123 ؟!", ""),
        ("واﷲ عبداﷲ ﺍﷲ أﷲ", "والله عبدالله الله الله"),
        ("@ali_7تسلم @a.bايدك @user-x1yيا @Aliعلي-ب7ت غالي", "تسلم ايدك يا غالي"),
        ("@سامي.علي-ق4ن2ب عندك @سامي-علي حق", "عندك حق"),
        ("pic.twitter.com/a1Bصورة https://t.co/x9#حلوة https://youtu.be/a_1،جدا", "صورة حلوة جدا"),
        ("https://example.com/a/نيل\\nسطر www.example.com/<LF>تاني https://example.com/?q=بحر", "سطر تاني"),
        ("سلاۥم جمۦيۧل", "سلام جميل"),
        ("ر\u0640\u0654يس داى\u0654ما اس\u0640\u064e\u0654لة جم\u0640\u0654يل", "رئيس دائما اسئلة جميل"),
        ("يا ح ب ي ب ي، شـ كـ ر ا", "يا حبيبي شكرا"),
        ("ص ب ا ح  ا ل ن و ر", "صباح النور"),
        ("ح ب ي ب ي م ص ر", "حبيبي مصر"),
        ("بين أ و ب، ه ه ه ه", "بين أ و ب ه ه ه ه"),
        (
            "#مساء\u200cالخير\u200cيا\u200cمصر كل\u200cسنة لا\u200cزم مست\u200cشفى",
            "مساء الخير يا مصر كل سنة لازم مستشفى",
        ),
    ],
)
def test_tokenize_returns_cleaned_words(text, expected):
    assert extract_words(text) == expected.split()


def test_span_has_hashtag_and_joined_flag():
    spans = tokenize("صباح الفل، #يوم_حلو")
    assert [span.hashtag for span in spans] == [None, None, "#يوم_حلو", "#يوم_حلو"]
    assert [span.joined for span in spans] == [False, True, False, False]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("رايح المدر…", True),
        ("رايح المدر… https://t.co/a", True),
        ("رايح المدر... http://t.co/a", True),
        ("رايح المستشف...", True),
        ("رايح المدر… #مصر", True),
        ("رايح المدرسة...", False),
        ("رايح… المدرسة", False),
    ],
)
def test_only_final_ellipsis_marks_truncation(text, expected):
    assert [span.cut_off for span in tokenize(text)[:2]] == [False, expected]


def test_no_arabic_code_point_gives_empty_word():
    code_points = (*range(0x600, 0x900), *range(0xFB50, 0xFF00), *range(0x1EE00, 0x1EF00))
    assert all(extract_words(" ".join(map(chr, code_points))))


EDGE_CASE_TEXTS = st.text(
    st.sampled_from([*ALPHABET, *"ةىأ  .*_#@ـًّٔ\u200b\u200f\n😂a1ﻻﺑکﷺ…"]) | st.characters(), max_size=60
)


@given(EDGE_CASE_TEXTS)
def test_spans_are_ordered_and_match_text_offsets(text):
    end = 0
    for span in tokenize(text):
        assert end <= span.start < span.end <= len(text)
        assert span.word == clean_word(text[span.start : span.end])
        assert span.word.strip() == span.word != ""
        end = span.end


@given(st.lists(st.text(ALPHABET, min_size=2, max_size=6), max_size=6), st.sampled_from("ـَّ\u200d\u200f"))
def test_ignored_characters_do_not_change_words(plain_words, character):
    assert extract_words(" ".join(word[0] + character + word[1:] for word in plain_words)) == extract_words(
        " ".join(plain_words)
    )


FRAGMENTS = [
    "كتاب",
    "جاااامد",
    "الحك",
    "ف",
    " ",
    " ",
    "\n",
    "،",
    "...",
    "…",
    "*",
    "#",
    "_",
    "ـ",
    "\u200f",
    "َ",
    "a.",
    "ڤ",
]
PATTERN_WITHOUT_FAST_PATH = regex.compile(
    tokenization.SEGMENTS.pattern.replace("(?P<plain>", "(?P<plain>(?!)"), tokenization.SEGMENTS.flags
)


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=12).map("".join))
def test_fast_path_matches_general_path(text):
    with patch.object(tokenization, "SEGMENTS", PATTERN_WITHOUT_FAST_PATH):
        expected = tokenize(text)
    assert tokenize(text) == expected
