import random
import re

import pytest
import torch
import transformers
from click.testing import CliRunner

from kelma.cli import main
from kelma.errors import KelmaError
from kelma.model import adaptation
from kelma.model.adaptation import ReducedVocabularyModel, TrainingBudget, iter_batches
from kelma.model.loading import load_pretrained
from kelma.model.masked_lm import compute_fingerprint
from kelma.model.masking import EncodedSequence, WordMasker, deduplicate_posts
from kelma.services.model.adaptation import adapt_model
from kelma.services.posts.ingest import ingest_posts
from tests.support.tagger_examples import ignore_progress
from tests.support.tiny_model import WORDS

SHORT_BUDGET = TrainingBudget(minutes=60, epochs=2)


def generate_texts(count):
    rng = random.Random(0)
    return [" ".join(rng.choices(WORDS[:6], k=rng.randint(5, 9))) for _ in range(count)]


def test_adapt_command_trains_on_baseline_and_saves_model(database, tiny_model, tmp_path):
    ingest_posts([{"text": text} for text in generate_texts(300)], baseline=True)

    result = CliRunner().invoke(main, ["model", "adapt", str(tmp_path / "new"), "--steps", "12"])

    assert result.exit_code == 0, result.output
    loss_before, loss_after = map(float, re.search(r"([\d.]+) before, ([\d.]+) after", result.stdout).groups())
    assert loss_after < loss_before
    assert "12 steps" in result.stdout
    assert [path.name for path in tmp_path.iterdir()] == ["new"]
    assert len({path.stat().st_mode for path in (tmp_path / "new").iterdir()}) == 1
    assert compute_fingerprint(load_pretrained(str(tmp_path / "new"))[1]) != compute_fingerprint(
        load_pretrained(tiny_model)[1]
    )


def test_adapt_command_refuses_existing_directory(database, tiny_model):
    assert "already exists" in CliRunner().invoke(main, ["model", "adapt", tiny_model]).stderr


def test_adapt_command_refuses_empty_baseline(database, tiny_model, tmp_path):
    ingest_posts([{"text": text} for text in generate_texts(300)])
    assert "kelma baseline add" in CliRunner().invoke(main, ["model", "adapt", str(tmp_path / "new")]).stderr
    assert not any(tmp_path.iterdir())


def test_interrupted_adaptation_leaves_no_files(tiny_model, tmp_path):
    def raise_interrupt(step, fraction_done):
        if fraction_done > 0.2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        adapt_model(tiny_model, generate_texts(300), SHORT_BUDGET, tmp_path / "new", raise_interrupt)
    assert not any(tmp_path.iterdir())


def test_model_without_lower_loss_is_not_saved(tiny_model, tmp_path, monkeypatch):
    monkeypatch.setattr(adaptation, "LEARNING_RATE", 0.0)
    with pytest.raises(KelmaError, match="nothing was saved"):
        adapt_model(tiny_model, generate_texts(300), SHORT_BUDGET, tmp_path / "new", ignore_progress)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("kind", ["bert", "xlm-roberta", "electra"])
@pytest.mark.parametrize("tied", [True, False])
def test_reduced_vocabulary_preserves_loss_and_is_restored(tiny_model, kind, tied):
    tokenizer = load_pretrained(tiny_model)[0]
    shape = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "initializer_range": 0.5}
    config = transformers.AutoConfig.for_model(kind, vocab_size=200, pad_token_id=0, tie_word_embeddings=tied, **shape)
    model = transformers.AutoModelForMaskedLM.from_config(config).eval().requires_grad_(False)
    masker, original = WordMasker(tokenizer, 60), {name: tensor.clone() for name, tensor in model.state_dict().items()}
    (sequence,) = masker.encode_sequences(deduplicate_posts(["الجو حلو اليوم، يا ناس"]))
    masked, targets = example = masker.mask_words(sequence, random.Random(0))
    token_ids = sorted({*sequence.ids, *tokenizer.all_special_ids, 150})
    full_logits = model(torch.tensor([masked.ids])).logits[0, list(masked.target_positions)][:, token_ids]
    expected = torch.nn.functional.cross_entropy(
        full_logits, torch.tensor([token_ids.index(token_id) for token_id in targets])
    )

    reduced_model = ReducedVocabularyModel(model, token_ids)
    with reduced_model.reduce_vocabulary():
        assert float(reduced_model.compute_loss([example])) == pytest.approx(float(expected), abs=1e-4)
        reduced_model.head.weight += 1
    changed = (model.get_output_embeddings().weight != original[get_head_weight_name(model)]).any(1)
    assert changed.nonzero().flatten().tolist() == token_ids
    assert {name: tensor.shape for name, tensor in model.state_dict().items()} == {
        name: tensor.shape for name, tensor in original.items()
    }


def get_head_weight_name(model):
    return next(f"{name}.weight" for name, module in model.named_modules() if module is model.get_output_embeddings())


@pytest.mark.parametrize(
    ("budget", "steps"), [(TrainingBudget(60, 2), 8), (TrainingBudget(60, 2, 5), 5), (TrainingBudget(0.06, 9), 3)]
)
def test_training_stops_at_first_budget_limit(budget, steps, monkeypatch):
    seconds = iter(range(100))
    with monkeypatch.context() as patch:
        patch.setattr(adaptation.time, "monotonic", lambda: next(seconds))
        assert len(list(iter_batches([EncodedSequence([1], [])] * 100, budget, random.Random(0)))) == steps
