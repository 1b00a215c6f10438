"""Score words with the model: the log probability of each in its context."""

import functools
import itertools
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import regex
from torch import Tensor

from kelma.model.loading import copy_to_device, load_pretrained
from kelma.model.mask_planner import Branch, MaskPlanner, ModelInput, SubwordRange
from kelma.model.masked_lm import build_fastest_model, compute_fingerprint
from kelma.text.context_window import WordSequence
from kelma.text.frequencies import ARABIC_WORD

MAX_SUBWORDS = 8  # per word; further subwords are ignored
MAX_INPUT_WORDS = 90
CONTEXT_MARGIN_WORDS = 11
MIN_MASK_GAP_WORDS = 5.5
# No other token can be part of a word, so the head omits them. A byte-level token decodes to U+FFFD.
ARABIC_TOKEN = regex.compile(r"[ء-غف-ي\p{P}\s\uFFFD]*")
MAX_BRANCHES = 24  # per input, as attention is quadratic in its length
REQUESTS_PER_CHUNK = 1000  # planned together; an input is shared only within a chunk
FULL_HEAD_FRACTION = 0.8  # a head that would keep more is left whole, to avoid a copy
PROBE_TEXTS = (
    "النهارده الجو حلو اوي وهنخرج نتمشى على الكورنيش بعد المغرب",
    "مش عارف انام من التفكير في امتحان بكره ، يا رب عديها على خير",
    "أعلنت وزارة الصحة عن افتتاح ثلاث مستشفيات جديدة في الصعيد .",
    "الاهلي كسب الماتش في اخر دقيقة والجمهور مبطلش غنا !",
    "ماما عملت محشي وملوخية وكلنا اتلمينا عندها",
    "هو الاوتوبيس اتأخر ليه كده ؟ انا واقف بقالي ساعة",
    "كل سنة وانتي طيبة يا حبيبتي وعقبال مية سنة",
    "الاسعار بقت نار ومحدش قادر يشتري حاجة",
    "اللهم اغفر لنا وارحمنا إنك أنت الغفور الرحيم",
    "لو حد يعرف دكتور سنان شاطر يبعتلي رقمه ضروري",
)

ScoringRequest = tuple[WordSequence, Sequence[int]]  # a sequence, and the ascending indices of some of its words
Target = tuple[int, int]  # the index of an input's output state, and of the subword that it predicts


@dataclass(frozen=True, slots=True)
class Score:
    log_prob: float
    subword_count: int


class Scorer:
    """Loads the masked language model `name`, and computes the log probability of words in context."""

    def __init__(self, name: str, revision: str | None = None) -> None:
        self.tokenizer, model = load_pretrained(name, revision)
        self.name, self.fingerprint = name, compute_fingerprint(model)
        self.get_token_ids = functools.lru_cache(50_000)(self._encode_word)
        self.planner = self._build_planner(model.config.max_position_embeddings)

        vocabulary_size = min(len(self.tokenizer), model.config.vocab_size)
        decoded = self.tokenizer.backend_tokenizer.decode_batch([[token_id] for token_id in range(vocabulary_size)])
        output_ids = [token_id for token_id, text in enumerate(decoded) if ARABIC_TOKEN.fullmatch(text)]
        if len(output_ids) > FULL_HEAD_FRACTION * vocabulary_size:
            output_ids = list(range(vocabulary_size))
        self.head_rows = {token_id: row for row, token_id in enumerate(output_ids)}
        arabic_ids = [token_id for token_id in output_ids if ARABIC_WORD.fullmatch(decoded[token_id].strip())]
        self.whole_words = {
            decoded[token_id].strip(): self.head_rows[token_id]
            for token_id in arabic_ids
            if self._encode_word(decoded[token_id].strip()) == [token_id]
        }
        special_ids = self.tokenizer.unk_token_id or 0, self.planner.start_id, self.planner.end_id, self.planner.mask_id
        self.masked_lm = build_fastest_model(model, output_ids, self._build_probe_inputs(), [*special_ids, *output_ids])

    def _build_planner(self, max_positions: int) -> MaskPlanner:
        """Build the mask planner, converting lengths in words by this tokenizer's mean subwords per word."""
        subwords_per_word = statistics.fmean(
            len(self.get_token_ids(word)) for text in PROBE_TEXTS for word in WordSequence.from_text(text).words
        )
        # RoBERTa counts positions from 2, and the start and end tokens take two more.
        max_length = min(round(MAX_INPUT_WORDS * subwords_per_word), max_positions - 4)
        context_length = min(round(CONTEXT_MARGIN_WORDS * subwords_per_word), max_length // 4)
        special_ids = self.tokenizer("")["input_ids"]
        return MaskPlanner(
            special_ids[0],
            special_ids[-1],
            self.tokenizer.mask_token_id,
            max_length,
            context_length,
            round(MIN_MASK_GAP_WORDS * subwords_per_word),
        )

    def _encode_word(self, word: str) -> list[int]:
        token_ids = self.tokenizer.backend_tokenizer.encode(word[:100], add_special_tokens=False).ids
        return token_ids[:MAX_SUBWORDS] or [self.tokenizer.unk_token_id]

    def get_head_row(self, token_id: int) -> int:
        """Return the head's row for `token_id`. A token that the head omits maps to the unknown token."""
        return (
            self.head_rows[token_id]
            if token_id in self.head_rows
            else self.head_rows.get(self.tokenizer.unk_token_id, 0)
        )

    def encode_sequence(self, sequence: WordSequence, indices: Sequence[int]) -> tuple[list[int], list[SubwordRange]]:
        """Return the token ids of `sequence`, and the subword ranges of the words at `indices`."""
        ids: list[int] = []
        ranges = []
        for word, punctuation in zip(sequence.words, sequence.punctuation, strict=True):
            start = len(ids)
            ids += self.get_token_ids(word)
            ranges.append((start, len(ids)))
            if punctuation:
                ids.append(self.get_token_ids(punctuation)[-1])
        return ids, [ranges[index] for index in indices]

    def _build_probe_inputs(self) -> list[ModelInput]:
        encoded = [self.encode_sequence(WordSequence.from_text(text), [2, 5]) for text in PROBE_TEXTS]
        return [next(self.planner.plan_masked_inputs(ids, [word]))[0] for ids, words in encoded for word in words]

    def score_words(self, requests: Sequence[ScoringRequest], branching: bool = False) -> list[list[Score]]:
        """Return the score of each word in `requests`. Requests in a chunk share identical inputs.

        `branching` halves the cost of a single word, and scores its later subwords slightly less exactly.
        """
        chunks = [requests[start : start + REQUESTS_PER_CHUNK] for start in range(0, len(requests), REQUESTS_PER_CHUNK)]
        # No result is read until all chunks are submitted, so a GPU runs one chunk while the next is planned.
        collectors = [self._submit_requests(chunk, branching) for chunk in chunks]
        return [scores for collect_scores in collectors for scores in collect_scores()]

    def _submit_requests(self, requests: Sequence[ScoringRequest], branching: bool) -> Callable[[], list[list[Score]]]:
        """Start scoring `requests`, and return a function that waits for their scores."""
        encoded = [self.encode_sequence(*request) for request in requests]
        all_ids = [token_id for ids, _ in encoded for token_id in ids]
        offsets = list(itertools.accumulate((len(ids) for ids, _ in encoded[:-1]), initial=0))
        targets = _merge_inputs(
            (model_input, request_offset + offset, branches)
            for (ids, words), request_offset in zip(encoded, offsets, strict=True)
            for model_input, offset, branches in self.planner.plan_masked_inputs(ids, words, branching)
        )

        def predict_batch(batch: list[ModelInput]) -> tuple[list[int], Tensor]:
            states, subwords, first_state = [], [], 0
            for model_input in batch:
                for state, subword in targets[model_input]:
                    states.append(first_state + state)
                    subwords.append(subword)
                first_state += len(model_input.target_positions) + len(model_input.branches)
            head_rows = [self.get_head_row(all_ids[subword]) for subword in subwords]
            log_probs = self.masked_lm.predict_log_probs(batch)
            device = log_probs.device
            return subwords, log_probs[copy_to_device(states, device), copy_to_device(head_rows, device)]

        predictions = self.masked_lm.map_batches(list(targets), predict_batch)

        def collect_scores() -> list[list[Score]]:
            log_probs = [0.0] * len(all_ids)
            for subwords, batch_log_probs in predictions:
                for subword, log_prob in zip(subwords, batch_log_probs.tolist(), strict=True):
                    log_probs[subword] = log_prob
            return [
                [Score(sum(log_probs[offset + start : offset + end]), end - start) for start, end in words]
                for (_, words), offset in zip(encoded, offsets, strict=True)
            ]

        return collect_scores


def _merge_inputs(plan: Iterable[tuple[ModelInput, int, list[Branch]]]) -> dict[ModelInput, list[Target]]:
    """Return the targets of each distinct input in `plan`, with the branches of all its repeats attached.

    Posts that differ only in the masked word can need thousands of branches, and the input is then repeated.
    """
    targets: dict[ModelInput, list[Target]] = {}
    branch_subwords: defaultdict[ModelInput, dict[Branch, list[int]]] = defaultdict(dict)
    for model_input, offset, branches in plan:
        targets.setdefault(model_input, []).extend(enumerate(map(offset.__add__, model_input.target_positions)))
        for branch in branches:
            branch_subwords[model_input].setdefault(branch, []).append(offset + branch.target_position)
    for model_input, subwords_by_branch in branch_subwords.items():
        branches = list(subwords_by_branch)
        for start in range(0, len(branches), MAX_BRANCHES):
            branched = replace(model_input, branches=tuple(branches[start : start + MAX_BRANCHES]))
            targets[branched] = targets.pop(model_input, []) + [
                (state, subword)
                for state, branch in enumerate(branched.branches, len(branched.target_positions))
                for subword in subwords_by_branch[branch]
            ]
    return targets
