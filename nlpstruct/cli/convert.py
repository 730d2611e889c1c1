"""The command `nlpstruct convert`."""

from typing import Annotated

from nlpstruct.cli import options
from nlpstruct.cli.terminal import report
from nlpstruct.document import Sentence
from nlpstruct.errors import UsageError
from nlpstruct.pretrained import DEFAULT_MODEL


def convert(
    inputs: options.Inputs = None,
    to: options.To = None,
    output: options.Output = None,
    arguments: Annotated[
        str | None,
        options.output_option(
            "--arguments", metavar="KIND", help="Convert the roles to heads or to spans, through the tree."
        ),
    ] = None,
    *,
    flags: options.TextFlags,
    model: options.Model = DEFAULT_MODEL,
) -> None:
    """Convert a corpus to another format. Any annotation that the format cannot hold is reported."""
    from nlpstruct import formats
    from nlpstruct.cli import streams
    from nlpstruct.formats.corpus_readers import report_skipped
    from nlpstruct.output import EVENT_FORMATS
    from nlpstruct.output import write as write_sentences
    from nlpstruct.semantics import head_words

    head_words.check_conversion(arguments)
    to = streams.output_format(to, output)
    reading = streams.read_options(flags, inputs, model)
    sentences: list[Sentence] = []
    for path in streams.input_paths(inputs, output):
        source = formats.open_input(path, reading)
        if source.format in formats.RAW_FORMATS and source.text.strip():
            report(f"{source.name}: read as raw text, and only split into sentences and words", "warning")
            sentences += streams.splitting_pipeline(model).sentences(source, reading)
        else:
            sentences += formats.parse(source, reading)
    if to in ("allennlp", *EVENT_FORMATS) and sentences and all(s.frames is None for s in sentences):
        raise UsageError(f"{to} is made from the frames, and the input has none; use nlpstruct tag")
    if arguments:
        before = _count_arguments(sentences)
        for sentence in sentences:
            head_words.CONVERSIONS[arguments](sentence)
        if dropped := before - _count_arguments(sentences):
            report(f"dropped {dropped:,} roles of the predicate itself or of a word with several", "warning")
    with streams.open_output(output, to) as stream:
        write_sentences(sentences, stream, to)
    report_skipped(reading.skipped)
    if reading.left_out:
        report(f"not read from the input: {', '.join(sorted(reading.left_out))}", "warning")
    if lost := formats.losses(sentences, to):
        report(f"{to} cannot hold: {', '.join(lost)}", "warning")
    if to != "props" and any(map(formats.is_masked, sentences)):
        report("the input lacks its words, so [WORD] stands for each; --words supplies them", "warning")


def _count_arguments(sentences: list[Sentence]) -> int:
    return sum(len(frame.arguments) for sentence in sentences for frame in sentence.frames or ())
