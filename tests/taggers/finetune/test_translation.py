import pytest

from kelma.errors import ModelError
from kelma.taggers.finetune.translation import Translator
from tests.support.tiny_encoders import make_translator

pytestmark = pytest.mark.filterwarnings("ignore:Recommended")


def test_encoder_model_is_refused_as_translator(tiny_model):
    with pytest.raises(ModelError, match="as a translator"):
        Translator(tiny_model, "ar", "en")


@pytest.mark.parametrize(
    ("kind", "source", "target", "expected_prefix", "expected_bos"),
    [
        ("m2m100", "ar", "en", "__ar__", "__en__"),
        ("nllb", "ar", "en", "arz_Arab", "eng_Latn"),
        ("nllb", "en", "spa_Latn", "eng_Latn", "spa_Latn"),
        ("marian", "ar", "en", "▁في", None),
        ("marian-many", "en", "ar", ">>ara<<", None),
        ("t5", "es", "en", "▁translate▁Spanish▁to▁English:▁في", None),
    ],
)
def test_translator_sets_languages_for_each_model_family(kind, source, target, expected_prefix, expected_bos, tmp_path):
    translator, generate_arguments = Translator(make_translator(tmp_path / kind, kind), source, target), {}
    generate, ids_to_tokens = translator.model.generate, translator.tokenizer.convert_ids_to_tokens
    translator.model.generate = lambda **arguments: generate_arguments.update(arguments) or generate(**arguments)

    first, empty, repeated = translator.translate_texts(["في", "", "في"])

    assert first == repeated and empty == ""
    assert "".join(ids_to_tokens(generate_arguments["input_ids"][-1].tolist())).startswith(expected_prefix)
    assert (
        generate_arguments["forced_bos_token_id"] and ids_to_tokens(generate_arguments["forced_bos_token_id"])
    ) == expected_bos


def test_post_is_translated_by_sentence(tmp_path, monkeypatch):
    monkeypatch.setattr(
        Translator,
        "_translate_sentences",
        lambda _, sentences: [f"<{len(sentence.split())}>" for sentence in sentences],
    )
    translator = Translator(make_translator(tmp_path / "t5", "t5"), "ar", "en")
    assert translator.translate_texts(["د. مجدي وصل المستشفى الصبح؟ ايوه وصل من ساعتين ونص. 😀"]) == ["<5> <5> 😀"]
