import pytest

from kelma.samples import load_sample_baseline
from kelma.words.baseline import Baseline
from kelma.words.clitics import find_headword, find_stem
from kelma.words.lexicon import Lexicon


@pytest.fixture(scope="module")
def lexicon():
    return Lexicon(Baseline.from_texts(post.text for post in load_sample_baseline()))


@pytest.mark.parametrize(
    "forms",
    [
        "كتاب الكتاب وبالكتاب كتابها للكتاب",
        "شنطة الشنطه شنطتها",
        "شلفطنجة والشلفطنجه بشلفطنجة",
        "حوار ح*ار",
        "عالم عالمها عالمنا",
        "بيت بيتهم",
        "ريفيوهات ريفيوهاتك بالريفيوهات",
    ],
)
def test_clitic_forms_share_headword(lexicon, forms):
    assert len({find_headword(word, lexicon) for word in forms.split()}) == 1


@pytest.mark.parametrize(
    "word", ["بحر", "وصل", "وقت", "وزير", "بكره", "فاهم", "لبس", "الله", "ملك", "بنات", "المانيا", "فولورز"]
)
def test_stem_resembling_clitic_form_is_not_stripped(lexicon, word):
    assert find_stem(word, lexicon) == word


FAMILIES = [
    "ابلكيشن الابليكشن ابليكيشن ابلكيشنات والابليكاشن ابلكشن الابليكشين",
    "تريند ترند التريند تريندات",
    "ستاف الاستاف والستاف اصطاف الاسطاف",
    "مسج مسدج",
    "اوبشن اوبشنز",
    "جلافز جلوفز",
    "كنسل كنسلت",
    "لوكيشن الوكيشن لوكيشنات",
    "براند برند براندز",
    "كوليكشن كوليكش",
    "ايميل ايميلات",
    "تيشرت تيشيرت التيشرتات",
    "يهنج مهنج بيهنج تهنيج اهنج هنجت هيهنج مبيهنجش",
    "شلفط بيشلفط مشلفطين شلفطت شلفطو متشلفطش",
    "كوالتي الكواليتي",
    "اوردر اوردرات اوردراتي اوردار",
    "ريفيو ريفيوهات",
    "سوفتوير سوفت_وير السوفت_وير",
    "انستاباي انستا_باي وانستا_باي",
    "مبروك مبرووك مبروكك",
    "عاش عااش",
    "دنيا فالدنيا يادنيا",
    "بابا يبابا يابابا",
    "يلعب بيلعب هيلعب",
]


@pytest.mark.parametrize("forms", FAMILIES)
def test_family_shares_headword(lexicon, forms):
    assert len({find_headword(word.replace("_", " "), lexicon) for word in forms.split()}) == 1


@pytest.mark.parametrize(
    "words",
    [
        "مهنج منهج",
        "كتب كاتب مكتب يكتب كتابات",
        "غسول غسيل",
        "ستريت ستارت",
        "ميكس ماكس",
        "فريش فرش",
        "مسيطر مسطر",
        "نووي نوي",
        "رؤوس روس",
        "بيقرر بيقر",
        "ياكلها كلها",
        "يبطل بطل",
        "السادات ساده",
        "الكليك كلي",
        "الوتس لوتس",
        "فايرس فاير",
        "صالون سالون",
        "مسج مساج",
    ],
)
def test_different_words_have_different_headwords(lexicon, words):
    assert len({find_headword(word, lexicon) for word in words.split()}) == len(words.split())


@pytest.mark.parametrize(("typo", "word"), [("تطبق", "تطبيق"), ("نحديث", "حديث"), ("استخدوم", "استخدم")])
def test_typo_is_not_in_the_family_of_its_correction(lexicon, typo, word):
    assert find_headword(typo, lexicon) != find_headword(word, lexicon)


@pytest.mark.parametrize(
    ("word", "expected"), [("والابليكيشنات", "ابليكيشن"), ("بيهنجوا", "هنج"), ("بيرفكت", "بيرفكت"), ("خرفاان", "خرفان")]
)
def test_stem_is_an_arabic_spelling(lexicon, word, expected):
    assert find_stem(word, lexicon) == expected
