import string

import pytest


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    """Test processes that each use every core slow each other down many times over."""
    import torch

    torch.set_num_threads(1)


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory, toy):
    """A function that saves a randomly initialised encoder, with a window of 30 word pieces, in a folder."""
    import tokenizers
    import torch
    import transformers

    def make(model_type="bert", layers=1):
        folder = tmp_path_factory.mktemp("encoder") / "tiny"
        words = sorted({word.lower() for sentence in toy(200) for word in sentence.words})
        letters = [prefix + letter for prefix in ("", "##") for letter in string.ascii_lowercase]
        pieces = dict.fromkeys(["[CLS]", "[PAD]", "[SEP]", "[UNK]", "[MASK]", *words, *letters])
        vocabulary = {piece: number for number, piece in enumerate(pieces)}
        backend = tokenizers.Tokenizer(tokenizers.models.WordPiece(vocabulary, unk_token="[UNK]"))
        backend.normalizer = tokenizers.normalizers.BertNormalizer()
        backend.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
        backend.post_processor = tokenizers.processors.BertProcessing(("[SEP]", 2), ("[CLS]", 0))
        special = {"unk_token": "[UNK]", "mask_token": "[MASK]", "pad_token": "[PAD]", "sep_token": "[SEP]"}
        transformers.PreTrainedTokenizerFast(tokenizer_object=backend, **special).save_pretrained(folder)
        sizes = {
            "hidden_size": 32,
            "num_hidden_layers": layers,
            "num_attention_heads": 2,
            "intermediate_size": 64,
        }
        if model_type == "distilbert":
            sizes["hidden_dim"] = sizes.pop("intermediate_size")
        config = transformers.AutoConfig.for_model(
            model_type, vocab_size=len(vocabulary), max_position_embeddings=32, pad_token_id=1, **sizes
        )
        torch.manual_seed(0)
        transformers.AutoModel.from_config(config).save_pretrained(folder)
        return folder

    return make
