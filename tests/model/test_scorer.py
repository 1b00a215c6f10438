import itertools
import shutil

import pytest
import torch
import transformers
from tokenizers import ByteLevelBPETokenizer

from kelma.errors import ModelError
from kelma.model import masked_lm
from kelma.model.encoder import PackedEncoder, get_length_bucket
from kelma.model.scorer import PROBE_TEXTS, Scorer
from kelma.text.context_window import WordSequence

SEQUENCE = WordSequence.from_text("الجو حلو اليوم، والناس مبسوطين")
MODEL_DIMENSIONS = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2}


@pytest.fixture
def float32_on_cpu(monkeypatch):
    monkeypatch.setattr(masked_lm, "supports_fast_int8", lambda: False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)


@torch.no_grad()
def compute_reference_score(directory, scorer, sequence, index):
    """Return the word's log probability from one forward pass of the unmodified model for each subword."""
    model = transformers.AutoModelForMaskedLM.from_pretrained(directory).eval()
    token_ids, [(start, end)] = scorer.encode_sequence(sequence, [index])
    planner, total = scorer.planner, 0.0
    for position in range(start, end):
        masked = [
            planner.start_id,
            *token_ids[:position],
            *[planner.mask_id] * (end - position),
            *token_ids[end:],
            planner.end_id,
        ]
        logits = model(input_ids=torch.tensor([masked])).logits[0, position + 1]
        total += float(logits[token_ids[position]] - logits[list(scorer.head_rows)].logsumexp(0))
    return total


def save_model(directory, kind, tiny_model, layers=2):
    if kind == "roberta":
        bpe = ByteLevelBPETokenizer()
        bpe.train_from_iterator(PROBE_TEXTS * 2, 400, special_tokens=["<s>", "<pad>", "</s>", "<unk>", "<mask>"])
        bpe.save_model(str(directory))
        tokenizer = transformers.RobertaTokenizer.from_pretrained(directory)
    else:
        tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_model)
    tokenizer.save_pretrained(directory)
    special_ids = {f"{name}_token_id": tokenizer.pad_token_id for name in ("pad", "bos", "eos", "cls", "sep")}
    dimensions = MODEL_DIMENSIONS | {"num_hidden_layers": layers, "vocab_size": len(tokenizer)}
    config = transformers.AutoConfig.for_model(kind, initializer_range=0.2, **dimensions, **special_ids)
    torch.manual_seed(0)
    transformers.AutoModelForMaskedLM.from_config(config).save_pretrained(directory)
    return str(directory)


@pytest.mark.parametrize("kind", ["bert", "roberta", "electra", "albert", "distilbert", "modernbert", "deberta-v2"])
def test_scores_match_unmodified_model(kind, tiny_model, tmp_path, float32_on_cpu):
    directory = save_model(tmp_path, kind, tiny_model)
    scorer = Scorer(directory)
    assert isinstance(scorer.masked_lm.encoder, PackedEncoder) == (kind in ("bert", "roberta"))
    other_request = (WordSequence.from_text("صباح الخير"), [0])
    for index in (0, 2, 3):
        [score], _ = scorer.score_words([(SEQUENCE, [index]), other_request])
        assert score.log_prob == pytest.approx(compute_reference_score(directory, scorer, SEQUENCE, index), abs=1e-3)


@pytest.mark.parametrize(("kind", "layers"), [("bert", 1), ("roberta", 1), ("electra", 2)])
def test_branch_scores_are_exact_for_single_layer_or_padded_encoder(kind, layers, tiny_model, tmp_path, float32_on_cpu):
    """With one layer, the context's keys do not depend on the masks. A padded encoder runs each branch separately."""
    directory = save_model(tmp_path, kind, tiny_model, layers)
    sequence = WordSequence.from_text("الجو زغبوطش اليوم، والناس متنطورين")
    scorer = Scorer(directory)
    scored = scorer.score_words([(sequence, [index]) for index in range(5)], branching=True)
    assert max(score.subword_count for [score] in scored) > 2
    expected = [compute_reference_score(directory, scorer, sequence, index) for index in range(5)]
    assert [score.log_prob for [score] in scored] == pytest.approx(expected, abs=1e-3)


def test_candidates_share_one_input_without_attending_to_each_other(tiny_model, tmp_path, float32_on_cpu, monkeypatch):
    scorer = Scorer(save_model(tmp_path, "bert", tiny_model))
    candidates = [SEQUENCE.replace_word(2, word) for word in ("ظغثضط", "ضثغظط", "ظغضثط")]
    expected = [scorer.score_words([candidate], branching=True)[0][0].log_prob for candidate in candidates]
    encode, inputs = PackedEncoder.__call__, []
    monkeypatch.setattr(PackedEncoder, "__call__", lambda *arguments: inputs.extend(arguments[1]) or encode(*arguments))
    assert [score.log_prob for [score] in scorer.score_words(candidates, branching=True)] == pytest.approx(
        expected, abs=1e-3
    )
    assert len(inputs) == 1 < len(set(expected))


def test_single_word_requests_stay_within_batch_token_limit(tiny_model, tmp_path, float32_on_cpu, monkeypatch):
    scorer = Scorer(save_model(tmp_path, "bert", tiny_model))
    requests = [(WordSequence.from_text("".join(letters)), [0]) for letters in itertools.permutations("ظغثضط")]
    expected = [scorer.score_words([request], branching=True)[0][0].log_prob for request in requests]
    encode, inputs = PackedEncoder.__call__, []
    monkeypatch.setattr(PackedEncoder, "__call__", lambda *arguments: inputs.extend(arguments[1]) or encode(*arguments))
    assert [score.log_prob for [score] in scorer.score_words(requests, branching=True)] == pytest.approx(
        expected, abs=1e-3
    )
    assert max(map(len, inputs)) < masked_lm.CPU_BATCH_TOKENS


def compute_log_probs(scorer, branching):
    sequences = map(WordSequence.from_text, (*PROBE_TEXTS, "صباح الخير", "الجو حلو اليوم"))
    scored = scorer.score_words([(sequence, range(len(sequence.words))) for sequence in sequences], branching)
    return [score.log_prob for scores in scored for score in scores]


@pytest.mark.parametrize("branching", [False, True])
def test_padding_in_attention_does_not_change_scores(branching, tiny_model, float32_on_cpu):
    scorer = Scorer(tiny_model)
    expected = compute_log_probs(scorer, branching)
    scorer.masked_lm.encoder.get_group_key = get_length_bucket
    assert compute_log_probs(scorer, branching) == pytest.approx(expected, abs=1e-3)


def test_chunk_size_does_not_change_scores(tiny_model, float32_on_cpu, monkeypatch):
    scorer = Scorer(tiny_model)
    expected = compute_log_probs(scorer, branching=False)
    monkeypatch.setattr("kelma.model.scorer.REQUESTS_PER_CHUNK", 5)
    assert compute_log_probs(scorer, branching=False) == pytest.approx(expected, abs=1e-3)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("kind", ["bert", "roberta", "electra"])
@pytest.mark.parametrize("branching", [False, True])
def test_gpu_scores_match_float32_on_cpu(kind, branching, tiny_model, tmp_path, request):
    directory = save_model(tmp_path, kind, tiny_model)
    gpu_scorer = Scorer(directory)
    assert gpu_scorer.masked_lm.precision == "float16"
    log_probs = compute_log_probs(gpu_scorer, branching)
    request.getfixturevalue("float32_on_cpu")
    assert log_probs == pytest.approx(compute_log_probs(Scorer(directory), branching), abs=0.05)


def test_score_is_independent_of_batch(tiny_model):
    scorer = Scorer(tiny_model)
    [[expected]] = scorer.score_words([(SEQUENCE, [3])])
    *_, [batched] = scorer.score_words(
        [*((WordSequence.from_text(text), [1, 4]) for text in PROBE_TEXTS), (SEQUENCE, [3])]
    )
    assert batched.log_prob == pytest.approx(expected.log_prob, abs=0.02)


def test_post_longer_than_max_length_is_fully_scored(tiny_model):
    sequence = WordSequence.from_text(" ".join([*PROBE_TEXTS * 5, "ب" + "لا" * 3000]))
    [scores] = Scorer(tiny_model).score_words([(sequence, range(len(sequence.words)))])
    assert len(scores) == len(sequence.words) > 400
    assert all(-200 < score.log_prob < 0 for score in scores)


def test_model_without_trained_head_is_refused(tiny_model, tmp_path):
    transformers.AutoModel.from_pretrained(tiny_model).save_pretrained(tmp_path)
    shutil.copy(f"{tiny_model}/vocab.txt", tmp_path)
    with pytest.raises(ModelError, match="no trained head"):
        Scorer(str(tmp_path))


@pytest.mark.parametrize("filename", ["pytorch_model.bin", "config.json", "vocab.txt"])
def test_damaged_model_raises_single_line_error(filename, tiny_model, tmp_path):
    directory = shutil.copytree(tiny_model, tmp_path / "model")
    (directory / filename).write_text("damaged")
    with pytest.raises(ModelError) as error:
        Scorer(str(directory))
    assert "\n" not in str(error.value)
