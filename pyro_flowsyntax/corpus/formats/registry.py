"""The table of formats, and choosing the reader for a file."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from ...errors import InputError
from .brackets import read_brackets
from .changes import with_one_format
from .detection import detect_format, is_conll
from .interlinear.elan import read_elan
from .interlinear.flex import read_flex
from .interlinear.toolbox import read_toolbox
from .markup import has_markup, without_markup
from .plain import read_running_text, read_tokenised_text
from .records import read_records
from .signatures import format_from_name, format_from_signature
from .source import Reading, Source, take_sample
from .tables import read_table
from .tagged import read_tagged

_READERS: dict[str, Callable[[Source], Reading]] = {
    "conllu": partial(read_table, conll=True),
    "conllx": partial(read_table, conll=True),
    "columns": read_table,
    "mrg": read_brackets,
    "text": read_tokenised_text,
    "prose": read_running_text,
    "tagged": read_tagged,
    "records": read_records,
    "elan": read_elan,
    "flex": read_flex,
    "toolbox": read_toolbox,
}
FORMATS = tuple(_READERS)
_INTERLINEAR_FORMATS = ("elan", "flex", "toolbox")


def read_source(source: Source) -> Reading:
    """Read a file in the format that the options or its signature state, or else as detected."""
    options = source.options
    stated_format = options.format or format_from_name(source.name) or format_from_signature(source)
    if stated_format in _INTERLINEAR_FORMATS:
        if options.columns and not options.mixed:
            raise InputError(f"`columns` is for tables, and {source.name} has tiers; give `field`")
        return _READERS[stated_format](source)

    # With `format="text"`, every line is a sentence, whatever it looks like.
    skips_markup = stated_format != "text" and has_markup(source.sample)
    if skips_markup or stated_format is None:
        lines, sample = take_sample(without_markup(source.lines, from_start=skips_markup))
        source = replace(source, lines=lines, sample=sample)
    if options.mixed and (options.columns or options.field is not None):
        source = _without_unsuitable_options(source, stated_format)

    file_format = _choose_format(source, stated_format)
    if stated_format is None and file_format in ("text", "prose", "tagged"):
        source = with_one_format(source, file_format)
    description, sentences = _READERS[file_format](source)
    if skips_markup:
        description += ", without its lines of XML"
    return Reading(description, sentences)


def _choose_format(source: Source, stated_format: str | None) -> str:
    """Return one of FORMATS. The options `field` and `columns` each imply a kind of format."""
    options = source.options
    if options.field is not None:
        if options.format not in (None, "records", "text", "prose"):
            raise InputError(
                f'`field` is for records and tiers, not for `format="{options.format}"`'
            )
        return "records"
    if options.columns:
        if options.format in ("mrg", "text", "prose", "records"):
            raise InputError(f'`columns` is for tables, not for `format="{options.format}"`')
        if options.format:
            return options.format
        return "tagged" if _likeliest_format(source) == "tagged" else "columns"
    return stated_format or detect_format(source)


def _likeliest_format(source: Source) -> str:
    """Return the detected format, and take a file that could be read in two ways for a table."""
    try:
        return detect_format(source)
    except InputError:
        return "columns"


def _without_unsuitable_options(source: Source, stated_format: str | None) -> Source:
    """Drop `columns` unless the file is a table, and `field` unless it holds records."""
    options = source.options
    # These two formats may describe the text inside records, and so say nothing of the file.
    is_stated_as_text = stated_format in ("text", "prose")
    if not options.format and is_conll(source):
        file_format = "conllu"
    elif stated_format is None or is_stated_as_text:
        file_format = _likeliest_format(source)
    else:
        file_format = stated_format

    if is_stated_as_text or file_format not in ("columns", "tagged"):
        options = replace(options, columns=None)
    if file_format != "records":
        options = replace(options, field=None)
    return replace(source, options=options)
