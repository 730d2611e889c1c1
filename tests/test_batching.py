"""What a batch knows, and what its steps share."""

import nlpstruct
from nlpstruct import Sentence
from nlpstruct.batching import Batch, sentence_batches
from nlpstruct.scoring import Table, word_table
from nlpstruct.tasks.srl.syntax import Forest


def test_a_batch_knows_where_its_documents_begin_and_end():
    sentences = [Sentence([word]) for word in "AbcDEfG"]
    for sentence in sentences:
        sentence.new_document = sentence.text.isupper()
    found = [
        (["".join(s.text for s in document) for document in batch.documents], batch.ends_document)
        for batch in sentence_batches(sentences, ends_document=False, limit=4)
    ]
    assert found == [(["Ab"], False), (["c", "D"], True), (["Ef"], True), (["G"], False)]


def test_a_layer_is_shared_only_once_it_is_complete(toy):
    [gold] = toy(1)
    batch = Batch([Sentence(gold.words)])
    assert not word_table(batch, "upos")["upos"].any()
    batch[0].upos = gold.upos
    assert (word_table(batch, "upos")["upos"] == word_table([gold], "upos")["upos"]).all()
    assert word_table(batch, "upos") is word_table(batch)


def test_all_tasks_share_one_table_and_one_forest(nlp, monkeypatch):
    built = []
    for kind in (Table, Forest):

        def note(self, *arguments, build=kind.__init__):
            built.append(type(self))
            build(self, *arguments)

        monkeypatch.setattr(kind, "__init__", note)
    list(nlp.annotate([nlpstruct.Sentence(["Ann", "rows", "boats"])]))
    assert built == [Table, Forest]
