from kelma.text.context_window import WordSequence


def test_word_sequence_keeps_punctuation_outside_links():
    assert (
        str(WordSequence.from_text("اهلا, ازيك? https://a.b/c تمام 😂 وانت www.a.b كويس"))
        == "اهلا ، ازيك ؟ تمام . وانت كويس"
    )


def test_replace_word_splits_and_joins_words():
    sequence = WordSequence.from_text("رايح المدرسةبكره، مع صاح بي")
    split, indices = sequence.replace_word(1, "المدرسة بكره")
    assert (str(split), list(indices)) == ("رايح المدرسة بكره ، مع صاح بي", [1, 2])
    assert str(sequence.replace_word(3, "صاحبي", word_count=2)[0]) == "رايح المدرسةبكره ، مع صاحبي"
