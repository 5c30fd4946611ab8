"""The report's HTML. Every argument is HTML already, so callers escape the corpus's words.

The page is declared to be in the corpus's language, by which a browser chooses fonts. The
headings and notes are therefore marked as English.
"""

from collections.abc import Iterable, Mapping, Sequence

# `corpus.folders` recognises a report by the doctype and the body's max-width.
_STYLE = """<style>
body { max-width: 1150px; margin: 2em auto; padding: 0 1em;
       font: 15px/1.45 system-ui, sans-serif; overflow-wrap: break-word }
:root { color-scheme: light dark }
h1 { font-size: 1.7em }
h2 { margin-top: 1.8em; border-bottom: 1px solid #8888 }
h2, h2 + p { break-after: avoid; break-inside: avoid }
p[lang], dl { max-width: 55em }
small { opacity: .75 }
pre { white-space: pre-wrap }

.scores, figure { overflow-x: auto; break-inside: avoid }
table { border-collapse: collapse }
th, td { padding: .2em .6em; text-align: right; border-bottom: 1px solid #8884 }
th:first-child { text-align: left }
th[colspan] { text-align: center }
dl { font-size: .9em }
dl div { margin: .3em 0 }
dt, dd { display: inline; margin: 0 }
dt { font-weight: bold }

.entry { padding: .5em 0; border-top: 1px solid #8884; break-inside: avoid }
.entry h3, .entry p, .entry ul { margin: .2em 0 }
.entry h3 small { margin: 0 .6em; font-size: 14px; font-weight: normal }
.entry ul { padding-inline-start: 1.4em; font-size: .93em }
.entry li b { padding: 0 .15em; background: #8883 }
.words span { display: inline-block; max-width: 100%; margin-inline-end: .7em }

/* A plot keeps its white paper in dark mode. On a narrow screen it scrolls, and stays legible. */
figure { margin: 0 0 1em; color-scheme: only light }
figure svg { display: block }
/* A label in Arabic or Hebrew then starts with its number, on the right. */
figure text { unicode-bidi: plaintext }

@media (max-width: 500px) {
  th, td { padding: .2em .3em; font-size: 13px }
}
@page { margin: 12mm }
@media print {
  body { margin: 0; padding: 0; font-size: 13px }
  figure svg { max-width: 100%; max-height: 220mm; height: auto }
}
</style>"""


def document(language: str, title: str, introduction: str, sections: Iterable[str]) -> str:
    """Return a whole page. `language` is a code such as "fr", or "und" for undetermined."""
    lines = [
        "<!DOCTYPE html>",
        f'<html lang="{language}">',
        '<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        _STYLE,
        f'<title lang="en">{title}</title>',
        f'<h1 lang="en">{title}</h1>',
        f'<p lang="en">{introduction}</p>',
        *sections,
    ]
    return "\n".join(lines)


def section(title: str, note: str, body: str) -> str:
    """Return a heading, a line of explanation, and the body under them."""
    return f'<h2 lang="en">{title}</h2>\n<p lang="en">{note}</p>\n{body}'


def table(groups: Mapping[str, Sequence[str]], rows: Iterable[Sequence[str]]) -> str:
    """Return a table of scores.

    Args:
        groups: For the heading of each group of columns, the headings of those columns.
        rows: Each row's heading, followed by its values.
    """
    upper = "".join(f'<th colspan="{len(group)}">{name}</th>' for name, group in groups.items())
    lower = "".join(f"<th>{heading}</th>" for group in groups.values() for heading in group)
    lines = [f"<tr><th></th>{upper}</tr>", f"<tr><th></th>{lower}</tr>"]
    for row_heading, *values in rows:
        cells = "".join(f"<td>{value}</td>" for value in values)
        lines.append(f"<tr><th>{row_heading}</th>{cells}</tr>")
    return "\n".join(['<div class="scores" lang="en"><table>', *lines, "</table></div>"])


def definitions(meanings: Mapping[str, str]) -> str:
    """Return a list of terms, each with its meaning."""
    items = [f"<div><dt>{term}:</dt> <dd>{text}</dd></div>" for term, text in meanings.items()]
    return "\n".join(['<dl lang="en">', *items, "</dl>"])


def counted(count: int, singular: str, plural: str | None = None) -> str:
    """Return a number with its noun: "1 word", or "2,000 words"."""
    noun = singular if count == 1 else plural or f"{singular}s"
    return f"{count:,} {noun}"
