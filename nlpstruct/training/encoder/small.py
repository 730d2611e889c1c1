"""The small encoder in training. `scoring.encoder.small` runs the result."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from nlpstruct.arrays import Codes, Indices
from nlpstruct.document import Sentence
from nlpstruct.model.packing import quantise_rows
from nlpstruct.scoring import Head, word_table
from nlpstruct.scoring.encoder.layers import Floats
from nlpstruct.scoring.encoder.small import EPSILON, UNKNOWN_WORD, embedding_rows
from nlpstruct.scoring.words import tag_codes
from nlpstruct.tensor_files import Tensors
from nlpstruct.training.augmentation import vary
from nlpstruct.training.encoder.base import TrainableEncoder
from nlpstruct.training.encoder.dropout import ByteDropout

_EMBEDDING, _STATE, _LAYERS = 128, 112, 3
_MAX_VOCABULARY = 40_000
_DROPOUT = 0.25
_INITIAL_DEVIATION = 0.1
_UNKNOWN_SHARE = 0.04
"""The share of words that training treats as unknown."""
_REVEALED_SHARES = {0.0: 0.85, 0.3: 0.05, 1.0: 0.1}
"""For each share of a sentence's tags that training gives to the encoder, the share of such sentences."""
_REPLACED_SHARE = 0.2
"""The share of the words with given tags that get another word's spelling, so that tags overrule words."""


class SmallNetwork(TrainableEncoder):
    """Embeddings and BiLSTM layers that are trained from scratch.

    Args:
        counts: how often each word occurs in the training data.
        static_vectors: returns vectors for a list of words, from which their embeddings start.
    """

    size = 2 * _STATE
    default_rate = 3e-3

    def __init__(
        self,
        counts: Mapping[str, int],
        *,
        seed: int,
        bfloat16: bool = False,
        batch_size: int = 500,
        static_vectors: Callable[[Sequence[str]], Floats] | None = None,
    ) -> None:
        super().__init__()
        torch.manual_seed(seed)
        self.mixed_precision, self.batch_size = bfloat16, batch_size
        self._vocabulary, words = _vocabulary(counts)
        self.embeddings = nn.EmbeddingBag(UNKNOWN_WORD + 1 + len(words), _EMBEDDING, mode="sum", sparse=True)
        nn.init.normal_(self.embeddings.weight, std=_INITIAL_DEVIATION)
        if static_vectors:
            components = 3 * _INITIAL_DEVIATION * _principal_components(static_vectors(words))
            self.embeddings.weight.data[UNKNOWN_WORD + 1 :, : components.shape[1]] = torch.tensor(components)
        self.dropout = ByteDropout(_DROPOUT)
        inputs = [_EMBEDDING] + [self.size] * (_LAYERS - 1)
        self.encoder = nn.ModuleList(map(_BiLSTM, inputs))

    def continue_from(self, arrays: Tensors) -> None:
        """Take over a saved encoder's weights. The words that it lacks begin as its unknown word."""
        vocabulary = np.union1d(arrays["vocabulary"], self._vocabulary)
        saved = arrays["embeddings"] * arrays["scales"][:, None]
        words = np.repeat(saved[UNKNOWN_WORD][None], len(vocabulary), 0)
        words[vocabulary.searchsorted(arrays["vocabulary"])] = saved[UNKNOWN_WORD + 1 :]
        table = torch.tensor(np.concatenate([saved[: UNKNOWN_WORD + 1], words]), dtype=torch.float32)
        self._vocabulary = vocabulary
        self.embeddings = nn.EmbeddingBag(len(table), table.shape[1], mode="sum", sparse=True)
        state = {"embeddings.weight": table}
        for number in range(_LAYERS):
            weights, biases = (torch.tensor(arrays[f"{key}{number}"]).float() for key in ("weights", "bias"))
            for side, own, bias in zip(("left_to_right", "right_to_left"), weights, biases, strict=True):
                named = {"weight_ih": own[:, :-_STATE], "weight_hh": own[:, -_STATE:], "bias_ih": bias}
                named["bias_hh"] = torch.zeros_like(bias)
                state |= {f"encoder.{number}.{side}.{name}_l0": values for name, values in named.items()}
        self.load_state_dict(state)

    def lengths(self, sentences: Sequence[Sentence]) -> Indices:
        return np.array(list(map(len, sentences)), np.int64)

    def augment(self, sentences: Sequence[Sentence], random: np.random.Generator) -> Sequence[Sentence]:
        return [vary(sentence, random) for sentence in sentences]

    def adapt_head(self, head: Head) -> Head:
        return head.narrowed()

    def word_vectors(self, sentences: Sequence[Sentence], noise: np.random.Generator | None = None) -> Tensor:
        table, lengths, device = word_table(sentences), self.lengths(sentences), self.embeddings.weight.device
        if noise is None:
            rows = embedding_rows(table, None, self._vocabulary)
        else:
            shares = noise.choice(list(_REVEALED_SHARES), len(sentences), p=list(_REVEALED_SHARES.values()))
            revealed = noise.random(len(table)) < shares[table.owners]
            tags = tag_codes(sentences) * revealed[:, None]
            rows = embedding_rows(table, tags, self._vocabulary)
            replaced = tags.any(1) & (noise.random(len(table)) < _REPLACED_SHARE)
            spelling = slice(-tags.shape[1])
            rows[replaced, spelling] = rows[noise.integers(len(table), size=replaced.sum()), spelling]
            rows[noise.random(len(table)) < _UNKNOWN_SHARE, 0] = UNKNOWN_WORD
        embedded = self.embeddings(torch.as_tensor(rows, device=device))
        vectors: Tensor = embedded * torch.rsqrt(embedded.square().mean(1, keepdim=True) + EPSILON)
        # The LSTMs read arrays (positions, sentences) that are padded at the end, in both directions.
        positions = np.arange(len(table)) - table.offsets[table.owners]
        both = np.array([positions, lengths[table.owners] - 1 - positions])
        places = torch.as_tensor(both * len(sentences) + table.owners, device=device)
        shape = int(lengths.max()), len(sentences)
        for number, layer in enumerate(self.encoder):
            with torch.autocast(device.type, torch.bfloat16, self.mixed_precision):
                states = layer(self.dropout(vectors), places, shape).float()
            vectors = vectors + states if number else states
        return vectors

    def export(self, sample: Sequence[Sentence]) -> Iterator[Tensors]:
        embeddings, scales = quantise_rows(self.embeddings.weight.detach().numpy())
        arrays: Tensors = {"vocabulary": self._vocabulary, "embeddings": embeddings, "scales": scales[:, 0]}
        for number, layer in enumerate(self.encoder):
            lstms = [dict(lstm.named_parameters()) for lstm in layer.children()]
            weights = [torch.cat([lstm["weight_ih_l0"], lstm["weight_hh_l0"]], 1) for lstm in lstms]
            bias = [lstm["bias_ih_l0"] + lstm["bias_hh_l0"] for lstm in lstms]
            arrays[f"weights{number}"] = torch.stack(weights).detach().half().numpy()
            arrays[f"bias{number}"] = torch.stack(bias).detach().half().numpy()
        for bits in (8, 16):
            yield arrays | {"bits": np.array([bits], np.uint8)}


class _BiLSTM(nn.Module):
    """Two separate LSTMs. On the CPU, PyTorch's bidirectional one is fast only if it also reads padding."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.left_to_right, self.right_to_left = nn.LSTM(inputs, _STATE), nn.LSTM(inputs, _STATE)

    def forward(self, vectors: Tensor, places: Tensor, shape: tuple[int, int]) -> Tensor:
        halves, empty = [], vectors.new_zeros(shape[0] * shape[1], vectors.shape[1])
        for lstm, rows in zip(self.children(), places, strict=True):
            states = lstm(empty.index_copy(0, rows, vectors).view(*shape, -1))[0]
            halves.append(states.flatten(0, 1).index_select(0, rows))
        return torch.cat(halves, 1)


def _vocabulary(counts: Mapping[str, int]) -> tuple[Codes, list[str]]:
    """Return the sorted codes of the commonest lower-case forms, and the commonest spelling of each.

    Forms that occur once are left out, so that training learns to handle unknown words.
    """
    words = sorted(counts, key=lambda word: (counts[word], word))
    codes = word_table([Sentence(words)])["word"].tolist()
    totals: Counter[int] = Counter()
    for word, code in zip(words, codes, strict=True):
        totals[code] += counts[word]
    commonest = totals.most_common(_MAX_VOCABULARY)
    kept = sorted(code for code, count in commonest if count >= min(2, commonest[0][1]))
    spellings = dict(zip(codes, words, strict=True))
    return np.array(kept, np.uint32), [spellings[code] for code in kept]


def _principal_components(vectors: Floats) -> Floats:
    """Reduce the vectors to at most an embedding's size, each with a root mean square of 1."""
    centred = vectors - vectors.mean(0)
    reduced = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -_EMBEDDING:]
    scaled: Floats = reduced / np.sqrt(np.square(reduced).mean(1, keepdims=True) + EPSILON)
    return scaled
