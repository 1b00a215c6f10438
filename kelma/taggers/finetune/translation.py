"""Translate posts into or from English with a local model."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any, Self

import babel
import regex
import torch
import transformers

from kelma.errors import KelmaError, ModelError
from kelma.model.hub import resolve_model_name
from kelma.model.loading import load_model, select_device
from kelma.model.masked_lm import compute_fingerprint
from kelma.model.training import get_max_length, select_training_dtype
from kelma.taggers.finetune.options import Options

BATCH_SIZE_SENTENCES = 32
BATCH_SIZE_POSTS = 128
SENTENCE_END = regex.compile(r"(?<=.{20}[.!?؟…。]) ")
MAX_SEQUENCE_LENGTH = 256
MAX_UNKNOWN_TOKEN_FRACTION = 0.2
ARABIC_LETTER = regex.compile(r"\p{Script=Arabic}")
LETTER = regex.compile(r"\p{L}")
# The codes that different model families use. NLLB has a separate code for Egyptian Arabic.
LANGUAGE_CODE_ALIASES = {"ar": ("arz_Arab", "arz", "ara"), "en": ("eng_Latn", "eng")}


class Translator:
    """A sequence-to-sequence model that translates from the `source` to the `target` language."""

    def __init__(self, name: str, source: str, target: str) -> None:
        self.name, self.source, self.target = resolve_model_name(name), source, target
        # Marian warns about a package that its tokenizer never calls
        with warnings.catch_warnings(action="ignore"):
            self.tokenizer, self.model, missing_keys = load_model(
                transformers.AutoModelForSeq2SeqLM, "a translator", self.name
            )
        if missing_keys:
            raise ModelError(f"{name!r} lacks some of the weights of a translator.")
        self.identity = compute_fingerprint(self.model), source, target
        self.model.to(select_device(), select_training_dtype())
        self.prefix, self.forced_bos_token_id = "", None
        self._configure_languages()

    @classmethod
    def load_to_english(cls, options: Options) -> Self:
        """Load the translator that `options` names, from the posts' language into English."""
        return cls(options.translator, options.language or "ar", "en")

    @classmethod
    def load_from_english(cls, options: Options) -> Self:
        """Load the back-translator that `options` names, from English into the posts' language."""
        return cls(options.back_translator or options.translator, "en", options.language or "ar")

    @property
    def is_one_way(self) -> bool:
        return self.model.config.model_type == "marian" and not self.prefix

    def _configure_languages(self) -> None:
        """Set the source and target languages in the way that the model's family requires."""
        if hasattr(self.tokenizer, "src_lang"):  # M2M100 and NLLB start each sequence with a language token
            self.tokenizer.src_lang = self._find_language_token(self.source, "__{}__", "{}")[0]
            self.forced_bos_token_id = self.tokenizer.convert_tokens_to_ids(
                self._find_language_token(self.target, "__{}__", "{}")[1]
            )
        elif self.model.config.model_type != "marian":  # T5 takes a text prompt
            self.prefix = f"translate {_get_language_name(self.source)} to {_get_language_name(self.target)}: "
        elif self.tokenizer.supported_language_codes:  # a multi-target Marian model takes a target token
            self.prefix = self._find_language_token(self.target, ">>{}<<")[1] + " "

    def _find_language_token(self, language: str, *templates: str) -> tuple[str, str]:
        """Return the model's code for `language`, and its token, which matches one of `templates`."""
        special_tokens = {*self.tokenizer.all_special_tokens, *self.tokenizer.get_added_vocab()}
        special_tokens |= {*getattr(self.tokenizer, "supported_language_codes", ())}
        special_tokens |= {*getattr(self.tokenizer, "lang_token_to_id", ())}
        for code in (language, *LANGUAGE_CODE_ALIASES.get(language, ())):
            for template in templates:
                if template.format(code) in special_tokens:
                    return code, template.format(code)
        raise KelmaError(
            f"The translator {self.name!r} has no language {language!r}. "
            "Give --language as it does: Spanish is es in M2M100, spa_Latn in NLLB and spa in Marian."
        )

    def validate_script(self, texts: Sequence[str]) -> None:
        """Raise `KelmaError` if too many tokens of `texts` are unknown to the model.

        Such a model would give fluent but unrelated output.
        """
        sequences = self.tokenizer(list(texts[:200]), add_special_tokens=False)["input_ids"]
        unknown_count = sum(token_ids.count(self.tokenizer.unk_token_id) for token_ids in sequences)
        if unknown_count > MAX_UNKNOWN_TOKEN_FRACTION * sum(map(len, sequences)):
            raise KelmaError(f"The translator {self.name!r} can't read the letters of these posts. Name another.")

    def translate_texts(self, texts: Sequence[str]) -> list[str]:
        """Return the translation of each of `texts`, in order."""
        translations = {
            text: translation for batch in self.iter_translated_batches(texts) for text, translation in batch.items()
        }
        return [translations[text] for text in texts]

    def iter_translated_batches(self, texts: Sequence[str]) -> Iterator[dict[str, str]]:
        """Yield the translations of the distinct `texts` in batches, keyed by text.

        Texts are split into sentences, because models that are trained on single sentences omit parts of longer inputs.
        """
        distinct = list(dict.fromkeys(texts))
        for start in range(0, len(distinct), BATCH_SIZE_POSTS):
            sentences_by_text = {text: SENTENCE_END.split(text) for text in distinct[start : start + BATCH_SIZE_POSTS]}
            translatable = {
                sentence
                for text_sentences in sentences_by_text.values()
                for sentence in text_sentences
                if LETTER.search(sentence)
            }
            sentences = sorted(translatable, key=lambda sentence: (len(sentence), sentence))
            translations = dict[str, str]()
            for offset in range(0, len(sentences), BATCH_SIZE_SENTENCES):
                batch = sentences[offset : offset + BATCH_SIZE_SENTENCES]
                translations.update(zip(batch, self._translate_sentences(batch), strict=True))
            yield {
                text: " ".join(translations.get(sentence, sentence) for sentence in text_sentences)
                for text, text_sentences in sentences_by_text.items()
            }

    def _translate_sentences(self, sentences: Sequence[str]) -> list[str]:
        """Translate one batch of `sentences` with greedy decoding."""
        max_length = get_max_length(self.model.config, MAX_SEQUENCE_LENGTH)
        prompts = [self.prefix + text for text in sentences]
        inputs: Any = self.tokenizer(prompts, padding=True, truncation=True, max_length=max_length, return_tensors="pt")
        # A small model can repeat itself indefinitely, so the output length is limited by the input length.
        limits = (1.5 * inputs["attention_mask"].sum(1) + 8).long().clamp(max=max_length).tolist()
        with torch.no_grad():
            output_ids = self.model.generate(
                **inputs.to(self.model.device),
                forced_bos_token_id=self.forced_bos_token_id,
                max_new_tokens=max(limits),
                num_beams=1,
                do_sample=False,
                no_repeat_ngram_size=4,
            )
        sequences = [token_ids[:limit] for token_ids, limit in zip(output_ids.tolist(), limits, strict=True)]
        return [text.strip() for text in self.tokenizer.batch_decode(sequences, skip_special_tokens=True)]


def _get_language_name(language: str) -> str:
    """Return the English name of the `language` code."""
    if name := babel.Locale("en").languages.get(language):
        return str(name)
    raise KelmaError(f"{language!r} is not a language's code. Give --language as es, fr or ar.")


def validate_language(texts: Sequence[str], options: Options) -> None:
    """Raise `KelmaError` if `texts` are not in Arabic script and `options` names no language."""
    sample = " ".join(texts[:1000])
    if not options.language and len(ARABIC_LETTER.findall(sample)) < len(LETTER.findall(sample)) / 2:
        raise KelmaError("These posts are not in Arabic, so the translator must be told their --language, such as es.")
