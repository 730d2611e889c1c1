"""The learned tokeniser, on invented languages with contractions, without spaces, and of syllables."""

import io
import pickle
import random

import pytest
import spacy

import nlpstruct
from nlpstruct import UsageError

SYLLABLES = ["ba", "ko", "mi", "tu", "ren", "sal", "vi", "go", "pe", "zan"]
CHARACTERS = "山川田木石火水金土日月星雨雪花草鳥魚馬犬"


def row(number, word, upos, head, relation, space=True):
    misc = "_" if space else "SpaceAfter=No"
    return f"{number}\t{word}\t{word.lower()}\t{upos}\t_\t_\t{head}\t{relation}\t_\t{misc}"


def contracting(rng, stems):
    """The verb has a clitic, and "du" stands for "de lo" except after "ke", as in "Ba kotir-se du mi"."""
    subject, stem, noun = rng.choice(SYLLABLES).title(), rng.choice(stems), rng.choice(SYLLABLES)
    rows = [row(1, subject, "PROPN", 2, "nsubj"), f"2-3\t{stem}ir-se" + "\t_" * 8]
    rows += [row(2, f"{stem}ir", "VERB", 0, "root"), row(3, "se", "PRON", 2, "obj")]
    if rng.random() < 0.7:
        rows += ["4-5\tdu" + "\t_" * 8, row(4, "de", "ADP", 6, "case"), row(5, "lo", "DET", 6, "det")]
    else:
        rows += [row(4, "ke", "ADP", 6, "case"), row(5, "du", "NUM", 6, "nummod")]
    return [*rows, row(6, noun, "NOUN", 2, "obl", False), row(7, ".", "PUNCT", 2, "punct")]


def unspaced(rng, stems):
    nouns = [CHARACTERS[i : i + 2] for i in range(0, len(CHARACTERS), 2)]
    words = [(rng.choice(nouns), "NOUN", 5, "nsubj"), ("が", "ADP", 1, "case")]
    words += [(rng.choice(nouns), "NOUN", 5, "obj"), ("を", "ADP", 3, "case")]
    words += [(rng.choice(["みる", "たべる"]), "VERB", 0, "root"), ("。", "PUNCT", 5, "punct")]
    return [row(number, *word, False) for number, word in enumerate(words, 1)]


def syllabic(rng, stems):
    nouns = [f"{a} {b}" for a, b in zip(SYLLABLES[:5], SYLLABLES[5:], strict=True)]
    words = [(rng.choice(nouns), "NOUN", 2, "nsubj"), ("xem", "VERB", 0, "root")]
    words += [(rng.choice(nouns), "NOUN", 2, "obj"), (".", "PUNCT", 2, "punct")]
    return [row(number, *word) for number, word in enumerate(words, 1)]


def treebank(language, path, count=150):
    rng, stems = random.Random(0), [a + b for a in SYLLABLES for b in SYLLABLES[:6]]
    path.write_text("".join("\n".join(language(rng, stems)) + "\n\n" for _ in range(count)), "utf-8")
    return nlpstruct.read(path)


def trained(language, folder, name="train.conllu", **options):
    sentences = treebank(language, folder / name)
    nlpstruct.train("parsing", sentences, epochs=3, folds=2, output=folder / "my.model", **options)
    return folder / "my.model"


@pytest.fixture(scope="module")
def contractions(tmp_path_factory):
    return trained(contracting, tmp_path_factory.mktemp("contractions"))


@pytest.fixture(scope="module")
def no_spaces(tmp_path_factory):
    return trained(unspaced, tmp_path_factory.mktemp("unspaced"), "ja_toy-ud-train.conllu")


def words(model, text):
    return [sentence.words for sentence in nlpstruct.load(model)(text)]


def test_multiword_tokens_are_expanded_by_context_and_for_new_stems(contractions):
    assert words(contractions, "Ko zanzanir-se du vi. Mi bakoir-se ke du go.") == [
        ["Ko", "zanzanir", "se", "de", "lo", "vi", "."],
        ["Mi", "bakoir", "se", "ke", "du", "go", "."],
    ]
    assert nlpstruct.load(contractions).language == "xx"


def test_the_words_of_a_multiword_token_have_its_offsets_and_a_range(contractions, tmp_path):
    text = "\n  Ko bakoir-se  du\r\nvi."
    (sentence,) = nlpstruct.load(contractions)(text)
    written = [text[token.start_char : token.end_char] for token in sentence.tokens]
    assert written == ["Ko", "bakoir-se", "bakoir-se", "du", "du", "vi", "."]
    for name in ("out.conllu", "out.jsonl"):
        nlpstruct.write([sentence], tmp_path / name)
        assert nlpstruct.read(tmp_path / name)[0].words == sentence.words
    conllu = (tmp_path / "out.conllu").read_text("utf-8")
    assert "# text = Ko bakoir-se du vi.\n" in conllu and "\n4-5\tdu\t" in conllu


def test_text_without_spaces_is_split_into_words_and_sentences(no_spaces):
    assert words(no_spaces, "山川が花草をみる。鳥魚が雨雪をたべる。") == [
        ["山川", "が", "花草", "を", "みる", "。"],
        ["鳥魚", "が", "雨雪", "を", "たべる", "。"],
    ]
    assert nlpstruct.load(no_spaces).language == "ja"


def test_a_word_may_hold_a_space_and_punctuation_need_not_be_spaced_as_in_the_treebank(tmp_path):
    model = trained(syllabic, tmp_path)
    assert words(model, "ba sal xem ko\nvi.") == [["ba sal", "xem", "ko\nvi", "."]]
    assert "http://a.b" in words(model, "ba http://a.b xem http://a.b vi.")[0]


@pytest.mark.parametrize("model", ["contractions", "no_spaces"])
def test_the_tokens_cover_any_text(model, request):
    nlp, rng = nlpstruct.load(request.getfixturevalue(model)), random.Random(0)
    pieces = [*" \n\t.-’。山がx1\u0301\u200b\xa0İ", "\n\n", "du", "DU", "-se", "👍🏽", "http://a.b/c"]
    for _ in range(150):
        text = "".join(rng.choices(pieces, k=rng.randrange(12)))
        places = dict.fromkeys((t.start_char, t.end_char) for sentence in nlp(text) for t in sentence.tokens)
        covered = "".join(text[start:end] for start, end in places)
        assert "".join(covered.replace("\u200b", "").split()) == "".join(text.replace("\u200b", "").split())


def test_the_rules_stay_where_they_suffice_or_are_asked_for(toy, tmp_path):
    assert "tokeniser" not in nlpstruct.train("tagging", toy(60), epochs=1).model.task("tagging").state
    assert "du" in words(trained(contracting, tmp_path, tokeniser="rules"), "Ko bakoir-se du vi.")[0]
    with pytest.raises(UsageError, match="choose from rules, learned"):
        nlpstruct.train("tagging", toy(5), tokeniser="best")


def test_a_language_that_spacy_lacks_gets_a_learned_tokeniser(tmp_path):
    sentences = treebank(contracting, tmp_path / "wo_toy-ud-train.conllu", count=12)
    nlpstruct.train("parsing", sentences, epochs=3, folds=2, output=tmp_path / "my.model")
    assert words(tmp_path / "my.model", "Ko dont du vi.") == [["Ko", "dont", "de", "lo", "vi", "."]]
    assert nlpstruct.load(tmp_path / "my.model").language == "wo"
    assert pipeline("xx", tmp_path / "my.model")("Ko bakoir-se du vi.")[1].dep_ == "ROOT"


def test_training_says_when_it_assumes_english(cli, toy, tmp_path):
    nlpstruct.write(toy(10), tmp_path / "mine.conllu")
    command = ("train", "tagging", "--train", tmp_path / "mine.conllu", "-o", tmp_path / "my.model")
    assert "the rules for English; --lang" in cli(*command).err
    assert "English" not in cli(*command, "--lang", "de").err


def test_an_address_stays_whole(contractions):
    assert "http://a.b/bakoir-se" in words(contractions, "Ko http://a.b/bakoir-se du vi.")[0]


def test_a_closing_bracket_starts_no_sentence(no_spaces):
    sentences = words(no_spaces, "「山川が花草をみる。」鳥魚が雨雪をたべる。")
    assert not any(sentence[0].startswith("」") for sentence in sentences)


def test_further_training_keeps_the_tokeniser(contractions, tmp_path):
    model = trained(contracting, tmp_path, init=contractions)
    assert words(model, "Ko bakoir-se du vi.") == [["Ko", "bakoir", "se", "de", "lo", "vi", "."]]


def pipeline(language, model):
    tokenizer = {"@tokenizers": "nlpstruct.Tokenizer.v1", "model": str(model)}
    nlp = spacy.blank(language, config={"nlp": {"tokenizer": tokenizer}})
    nlp.add_pipe("nlpstruct", config={"model": str(model)})
    return nlp


def test_spacy_has_a_multiword_token_as_one_token_with_its_highest_words_analysis(contractions):
    doc = pipeline("xx", contractions)("Ko bakoir-se du vi.")
    assert [(token.text, token.lemma_, token.dep_, token.head.i) for token in doc] == [
        ("Ko", "ko", "nsubj", 1),
        ("bakoir-se", "bakoir se", "ROOT", 1),
        ("du", "de lo", "case", 3),
        ("vi", "vi", "obl", 1),
        (".", ".", "punct", 1),
    ]


def test_a_spacy_pipeline_carries_the_tokeniser_with_it(no_spaces, tmp_path):
    copy = tmp_path / "copy.model"
    copy.write_bytes(no_spaces.read_bytes())
    nlp, text = pipeline("ja", copy), " 山川が花草をみる。\u200b鳥魚が雨雪をたべる。\n"
    nlp.to_disk(tmp_path / "saved")
    pickled = io.BytesIO(pickle.dumps(nlp))
    copy.unlink()
    for restored in (spacy.load(tmp_path / "saved"), pickle.load(pickled)):
        doc = restored(text)
        assert doc.text == text and [token.text for token in doc if token.dep_ == "obj"] == ["花草", "雨雪"]
