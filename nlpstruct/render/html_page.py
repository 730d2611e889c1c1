"""The style sheet, page template and escaping that all HTML views share."""

import re
from html import escape

# Browsers drop controls, overrides would reorder the rest of the line, and surrogates cannot be saved.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

# Every rule starts at `.nlpstruct`, and sets its own colours, so that it neither affects nor inherits
# a notebook's styles. `content-visibility` lets the browser skip sentences that are off the screen.
STYLE = """<style>
.nlpstruct{--ink:#1c2330;--paper:#fff;--faint:#596475;--line:#c5ccd6;--rule:#edf0f4;--arc:#66758a;
 --link:#1d4f91;--box:#eef1f5;--blue:#d6e9fb;--orange:#fde3c0;--green:#d5f0df;--purple:#ece2f8;--verb:#27344a;
 --red:#c01c28;font:15px/1.4 Arial,Helvetica,sans-serif;color:var(--ink);background:var(--paper);
 text-align:left;max-width:1160px;margin:0 auto;padding:4px 16px;overflow-wrap:anywhere}
.nlpstruct h1{font-size:22px;margin:20px 0 8px}
.nlpstruct h2{font-size:18px;margin:24px 0 8px}
.nlpstruct h3{font-size:13px;margin:14px 0 4px;color:var(--faint);text-transform:uppercase}
.nlpstruct p{margin:4px 0}
.nlpstruct section{padding:12px 0;content-visibility:auto;contain-intrinsic-size:auto 400px}
.nlpstruct section+section{border-top:1px solid var(--line)}
.nlpstruct .n-note{color:var(--faint);font-size:12px;font-weight:400}
.nlpstruct .n-text{font-size:18px;margin:2px 0 8px}
.nlpstruct svg{display:block;margin:6px 0;max-width:100%;height:auto;text-anchor:middle}
.nlpstruct text{fill:var(--ink);font-size:15px}
.nlpstruct path{fill:none;stroke:var(--arc);stroke-width:1.1}
.nlpstruct .n-tag,.nlpstruct .n-far{font-size:11px;fill:var(--faint)}
.nlpstruct .n-far{font-style:italic}
.nlpstruct .n-rel{font-size:11px;fill:var(--link);stroke:var(--paper);stroke-width:6;stroke-linejoin:round;
 paint-order:stroke}
.nlpstruct .n-outline{display:none}
.nlpstruct .n-outline p{margin:1px 0;padding-left:6px;border-left:1px solid var(--line)}
.nlpstruct .n-outline small{color:var(--link)}
.nlpstruct .n-row{display:flex;flex-wrap:wrap;gap:0 12px;padding:5px 0;border-top:1px solid var(--rule)}
.nlpstruct .n-name{flex:0 0 104px;padding-top:3px;font-weight:700}
.nlpstruct .n-name .n-note{display:block}
.nlpstruct .n-flow{flex:1 1 260px;min-width:0;display:flex;flex-wrap:wrap;gap:4px;align-items:flex-start}
.nlpstruct .n-word{padding:3px 0;color:var(--faint)}
.nlpstruct .n-span{padding:2px 6px;border-radius:4px;border:1px solid #8884;background:var(--box)}
.nlpstruct .n-span small{display:block;font-size:11px}
.nlpstruct .n-blue{background:var(--blue)}
.nlpstruct .n-orange{background:var(--orange)}
.nlpstruct .n-green{background:var(--green)}
.nlpstruct .n-purple{background:var(--purple)}
.nlpstruct .n-predicate{background:var(--verb);color:var(--paper);font-weight:700}
.nlpstruct .n-predicate small{font-weight:400}
.nlpstruct .n-span.n-wrong{outline:2px dashed var(--red);outline-offset:-1px}
.nlpstruct path.n-wrong{stroke:var(--red);stroke-width:1.8;stroke-dasharray:5 2}
.nlpstruct text.n-wrong,.nlpstruct small.n-wrong{fill:var(--red);color:var(--red);font-weight:700}
.nlpstruct .n-pair{display:grid;grid-template-columns:repeat(auto-fit,minmax(min(440px,100%),1fr));gap:24px}
.nlpstruct .n-trees{display:flex;flex-wrap:wrap;gap:0 48px}
.nlpstruct .n-pair>div{min-width:0}
.nlpstruct .n-legend{display:flex;flex-wrap:wrap;gap:4px;font-size:12px;margin:8px 0}
.nlpstruct table{border-collapse:collapse;font-size:14px}
.nlpstruct th,.nlpstruct td{text-align:left;padding:3px 16px 3px 0;border-top:1px solid var(--rule)}
.nlpstruct th{font-size:12px;color:var(--faint)}
.nlpstruct pre{font-size:13px;margin:8px 0;overflow-x:auto}
.nlpstruct summary{cursor:pointer;font-weight:700;margin:8px 0}
@media screen and (max-width:840px){
 .nlpstruct .n-wide svg{display:none}.nlpstruct .n-wide .n-outline{display:block}}
@media screen and (max-width:500px){
 .nlpstruct .n-medium svg{display:none}.nlpstruct .n-medium .n-outline{display:block}
 .nlpstruct thead{display:none}.nlpstruct tr{display:block;padding:3px 0;border-top:1px solid var(--rule)}
 .nlpstruct td{display:inline-block;border:0;padding:0 12px 0 0}.nlpstruct td:empty{display:none}
 .nlpstruct td::before{content:attr(title);display:block;font-size:11px;color:var(--faint)}}
@media print{.nlpstruct section{content-visibility:visible}.nlpstruct h3{break-after:avoid}
 .nlpstruct svg,.nlpstruct .n-row{break-inside:avoid}.nlpstruct .n-span{print-color-adjust:exact}}
</style>"""

PAGE_STYLE = f"""{STYLE}<style>
@media screen and (prefers-color-scheme:dark){{html{{color-scheme:dark;background:#161a21}}
 html .nlpstruct{{--ink:#e6eaf0;--paper:#161a21;--faint:#a3adbd;--line:#475163;--rule:#2a313d;--arc:#8b98ab;
 --link:#8fbcf5;--box:#2a313d;--blue:#1f3f5f;--orange:#59401a;--green:#1f4a33;--purple:#43345c;
 --verb:#d5dcea;--red:#ff7b86}}}}
</style>"""
"""A whole page also follows the system's dark theme, which a notebook may not."""

WIDTH = 1160
"""The width of a line in pixels, as in the style sheet."""

CLOSING = "</main>\n</body>\n</html>\n"


def visible(text: str) -> str:
    """Return the text on one line, with backslash escapes for unsafe characters."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], " ".join(text.split()))


def safe(text: str) -> str:
    """Escape text for use in HTML."""
    return escape(visible(text))


def opening(title: str) -> str:
    """Return the start of a page. Its security policy forbids scripts and requests."""
    return (
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        '<meta http-equiv="Content-Security-Policy" '
        "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
        '<meta name="viewport" content="width=device-width,initial-scale=1">\n'
        f'<title>{escape(visible(title))}</title>\n{PAGE_STYLE}\n</head>\n<body>\n<main class="nlpstruct">\n'
    )
