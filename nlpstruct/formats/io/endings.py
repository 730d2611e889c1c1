"""What the ending of a file's name says about its content, where that is not a corpus."""

from pathlib import Path

from nlpstruct.errors import InputError
from nlpstruct.files import ending_of

TEXT_FORMATS = {
    ".csv": "csv",
    **dict.fromkeys((".tsv", ".tab"), "tsv"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "xlsx"),
    ".json": "json",
    **dict.fromkeys((".md", ".markdown"), "markdown"),
}
"""The formats that are read and never written, except for CSV."""

_OTHERS = {
    "an HTML page": ".html .htm .xhtml",
    "a saved page or an email": ".mht .mhtml .eml .mbox",
    "XML": ".xml .tei .svg .rss",
    "subtitles": ".srt .vtt .ass .ssa .sbv .sub",
    "a PDF file": ".pdf",
    "an office document": ".doc .docx .odt .rtf .ppt .pptx .epub",
    "LaTeX or BibTeX": ".tex .bib",
    "program code": ".js .ts .css .py .ipynb .r .c .cpp .java .sh .sql",
    "YAML or other settings": ".yaml .yml .toml .ini",
    "a brat annotation file": ".ann",
    "bracketed trees": ".mrg",
    "AMR graphs": ".amr",
    "an M2 file of corrections": ".m2",
    "a transcript with markup": ".cha .textgrid",
    "an archive": ".zip .tar .tgz .7z .rar .zst",
    "a binary table": ".parquet .feather .pkl .sav .dta .rds .sqlite",
    "an image": ".png .jpg .jpeg .gif",
    "a recording": ".mp3 .mp4 .wav",
}
OTHER_KINDS = {ending: kind for kind, endings in _OTHERS.items() for ending in endings.split()}
"""The endings of files that are plainly neither prose nor a corpus."""


def not_prose(kind: str, name: str, advice: str = "extract its text first") -> InputError:
    cause = f'this looks like {kind}, not prose; {advice}, or pass `format="text"` to read it as it is'
    return InputError(cause, name)


def refuse_other_kinds(name: str | Path) -> None:
    if kind := OTHER_KINDS.get(ending_of(name)):
        raise not_prose(kind, str(name))
