import torch

from kelma.model import masked_lm


def test_partial_embeddings_map_missing_ids_to_first_row():
    weight = torch.randn(9000, 4)
    embeddings = masked_lm.PartialEmbeddings(weight, torch.tensor([7, *range(1000, 9000)]))
    assert torch.equal(embeddings(torch.tensor([[8999, 7, 1000, 3]])), weight[[8999, 7, 1000, 7]].half()[None])
