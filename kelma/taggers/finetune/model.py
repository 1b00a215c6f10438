"""The fine-tuned tagger: a backbone with a head, a second pair for English if it is bilingual, and an n-gram model."""

import functools
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict

import numpy as np
import regex
import safetensors.numpy
import safetensors.torch
import torch
from torch import Tensor, nn

from kelma.errors import ModelError
from kelma.model.loading import select_device
from kelma.model.training import batch_by_length, enable_autocast
from kelma.taggers.ensemble.blending import Blend
from kelma.taggers.ensemble.features import PostFeatures
from kelma.taggers.ensemble.linear import LinearEstimator
from kelma.taggers.finetune.backbone import Backbone, TokenIds
from kelma.taggers.finetune.options import Options
from kelma.taggers.finetune.translation import Translator
from kelma.taggers.protocol import ModelFiles, wrap_load_errors
from kelma.text.tokenization import LINK, MENTION

EncodedPost = tuple[TokenIds, ...]  # one sequence for each backbone

FORMAT_VERSION = 1
BATCH_SIZE = 16
HEAD_HIDDEN_SIZE = 256
MAX_TEXT_LENGTH = 4000
NON_CONTENT = regex.compile(rf"^RT {MENTION}:|{LINK}|(?<!\w){MENTION}|[\p{{Cc}}\p{{Cs}}]", regex.V1 | regex.I)
DIACRITICS = regex.compile("[\u064b-\u065f\u0640]")


def preprocess_text(text: str) -> str:
    """Return `text` without links, mentions, tashkeel or tatweel.

    Links and mentions take many tokens and carry little information. Tashkeel and tatweel split a word into single
    letters.
    """
    return " ".join(NON_CONTENT.sub(" ", DIACRITICS.sub("", text[:MAX_TEXT_LENGTH])).split())


class ClassificationHead(nn.Module):
    """A token-wise hidden layer, then max pooling for single words and mean pooling for the whole post.

    Its attribute names are the tensor names in tagger files.
    """

    def __init__(self, input_size: int, label_count: int) -> None:
        super().__init__()
        self.centre = nn.Buffer(torch.zeros(input_size))  # input mean
        self.spread = nn.Buffer(torch.ones(input_size))  # input standard deviation
        self.detect = nn.Linear(input_size, HEAD_HIDDEN_SIZE)  # hidden layer
        self.decide = nn.Linear(2 * HEAD_HIDDEN_SIZE, label_count)  # output layer

    def fit_standardization(self, sample: Tensor) -> None:
        """Set the input mean and standard deviation from `sample`, because a few transformer channels are outliers."""
        self.centre.copy_(sample.mean(0))
        self.spread.copy_(sample.std(0).clamp_min(1e-2))

    def forward(self, states: Tensor, sequences: Sequence[TokenIds]) -> Tensor:
        """Return the logits for the hidden `states` of `sequences`, ignoring padding."""
        lengths = torch.tensor([len(sequence) for sequence in sequences], device=states.device)[:, None]
        mask = torch.arange(states.shape[1], device=states.device) < lengths
        activations = self.detect((states - self.centre) / self.spread).float().relu() * mask[..., None]
        with torch.autocast(states.device.type, enabled=False):
            return self.decide(torch.cat([activations.amax(1), activations.sum(1) / lengths], dim=1))


class FineTunedTagger:
    ngram_model: LinearEstimator  # covers the spellings that the tokenizer splits into meaningless subwords
    blend: Blend  # With two labels, the difference of their biases is the threshold, in log odds.

    def __init__(
        self, labels: Sequence[str], options: Options, revisions: Mapping[str, str | None] | None = None
    ) -> None:
        """Load the encoders. `revisions` maps a model name to its commit hash on the hub."""
        self.labels, self.options = list(labels), options
        names = [options.model, options.english_model] if options.bilingual else [options.model]
        self.backbones = [
            Backbone(name, options.frozen_layers, options.tuned_layers, (revisions or {}).get(name)) for name in names
        ]
        with torch.random.fork_rng([]):
            torch.manual_seed(options.seed)
            self.heads = [
                ClassificationHead(backbone.model.config.hidden_size, len(labels)).to(select_device())
                for backbone in self.backbones
            ]

    @functools.cached_property
    def translator(self) -> Translator:
        return Translator.load_to_english(self.options)

    def predict_probabilities(self, texts: Sequence[str]) -> np.ndarray:
        """Return the label probabilities of `texts`, blended from the transformer and the n-gram model."""
        if not texts:
            return np.zeros((0, len(self.labels)))
        texts = [preprocess_text(text) for text in texts]
        english_texts = self.translator.translate_texts(texts) if self.options.bilingual else []
        transformer_scores = self.compute_scores(self.encode_posts(texts, english_texts))
        ngram_scores = self.ngram_model.compute_scores(PostFeatures.from_texts(texts))
        return self.blend.compute_probabilities([transformer_scores, ngram_scores])

    def encode_posts(self, texts: Sequence[str], english: Sequence[str]) -> list[EncodedPost]:
        """Tokenize `texts`, and their `english` translations if the tagger is bilingual."""
        return list(zip(*map(Backbone.encode_texts, self.backbones, (texts, english)), strict=True))

    def compute_scores(self, posts: Sequence[EncodedPost], use_cache: bool = False) -> np.ndarray:
        """Return the transformer's logits for `posts`. `use_cache` caches the frozen layers' output."""
        scores = np.zeros((len(posts), len(self.labels)))
        with torch.no_grad(), enable_autocast():
            for batch in batch_by_length(dict(enumerate(map(count_tokens, posts))), BATCH_SIZE):
                batch_posts = [posts[index] for index in batch]
                states = self.compute_states(batch_posts, use_cache)
                scores[batch] = self.compute_logits(batch_posts, states).cpu().numpy()
        return scores

    def compute_states(self, posts: Sequence[EncodedPost], use_cache: bool) -> list[Tensor]:
        """Return each backbone's hidden states for `posts`."""
        compute = Backbone.compute_states_with_cache if use_cache else Backbone.compute_states
        return list(map(compute, self.backbones, zip(*posts, strict=True)))

    def compute_logits(self, posts: Sequence[EncodedPost], states: Sequence[Tensor]) -> Tensor:
        """Return the logits of `posts` from their hidden `states`, summed over the heads."""
        head_inputs = zip(self.heads, states, zip(*posts, strict=True), strict=True)
        return torch.stack([head(head_states, sequences) for head, head_states, sequences in head_inputs]).sum(0)

    def get_weights(self) -> dict[str, Tensor]:
        """Return every tensor that training changes, by name."""
        state_dicts = (
            backbone.get_tuned_parameters() | head.state_dict()
            for backbone, head in zip(self.backbones, self.heads, strict=True)
        )
        return {
            f"{index}.{name}": tensor.detach()
            for index, state_dict in enumerate(state_dicts)
            for name, tensor in state_dict.items()
        }

    def export_half_precision_weights(self) -> dict[str, Tensor]:
        """Return the trained tensors on the CPU in float16, as they are stored."""
        return {name: tensor.to("cpu", torch.float16) for name, tensor in self.get_weights().items()}

    def load_weights(self, weights: Mapping[str, Tensor]) -> None:
        """Copy `weights` into the trained tensors."""
        for name, tensor in self.get_weights().items():
            tensor.copy_(weights[name])

    def serialize_blend(self) -> dict[str, list[float]]:
        """Return the blend under the keys that tagger files and reports use."""
        return {"scales": self.blend.weights, "offsets": self.blend.bias}

    def to_files(self) -> ModelFiles:
        """Serialize the tagger. Of the backbones, only the fine-tuned weights and the fingerprints are stored."""
        manifest = {
            "format": FORMAT_VERSION,
            "labels": self.labels,
            "options": asdict(self.options),
            "fingerprints": [backbone.fingerprint for backbone in self.backbones],
            "revisions": {backbone.name: backbone.revision for backbone in self.backbones},
            "decision": self.serialize_blend(),
        }
        return {
            "tagger.json": json.dumps(manifest).encode(),
            "weights.safetensors": safetensors.torch.save(self.export_half_precision_weights()),
            "grams.safetensors": safetensors.numpy.save(self.ngram_model.to_arrays()),
        }


def count_tokens(post: EncodedPost) -> int:
    """Return the number of tokens of `post` over all backbones."""
    return sum(map(len, post))


@wrap_load_errors()
def load_tagger(files: ModelFiles) -> FineTunedTagger:
    """Deserialize the tagger in `files`, refusing it if a pretrained model has changed since the training."""
    manifest = json.loads(files["tagger.json"])
    if manifest["format"] != FORMAT_VERSION:
        raise ModelError("This tagger was trained by another version of kelma. Train it again.")
    tagger = FineTunedTagger(manifest["labels"], Options(**manifest["options"]), manifest.get("revisions"))
    for backbone, expected in zip(tagger.backbones, manifest["fingerprints"], strict=True):
        if backbone.fingerprint != expected:
            raise ModelError(f"The model {backbone.name!r} has changed since this tagger was trained. Train it again.")
    tagger.load_weights(safetensors.torch.load(files["weights.safetensors"]))
    tagger.ngram_model = LinearEstimator(**safetensors.numpy.load(files["grams.safetensors"]))
    tagger.blend = Blend(manifest["decision"]["scales"], manifest["decision"]["offsets"])
    return tagger
