"""`flowsyntax train tagger` and `train parser`. Their flags are the fields of the options."""

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import Field, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from ..errors import InputError, format_message
from ..recipes.options import Options, ParserOptions, TaggerOptions
from .own_models import Built, build_models, load_with
from .reading import Reader
from .shared import Corpora, Output, check_model_output, check_paths, files_of, option

if TYPE_CHECKING:
    from ..corpus import Sentence
    from ..corpus.word_list import WordList

TextFormat = Annotated[
    str | None, option("The format of --text. By default it is detected.", metavar="NAME")
]
DryRun = Annotated[bool, option("Print the plan of the run, and train nothing.", "--dry-run")]


def tagger_command() -> Callable[..., None]:
    return _command(TaggerOptions, "Learn word classes. The corpus's own tags are never read.")


def parser_command() -> Callable[..., None]:
    return _command(
        ParserOptions, "Learn a dependency grammar. The corpus's own trees are never read."
    )


def _command(options_type: type[Options], help: str) -> Callable[..., None]:
    """Return a function from whose signature typer makes the command."""

    def command(
        corpus: Corpora,
        output: Output,
        dry_run: DryRun = False,
        text_format: TextFormat = None,
        **flags: Any,
    ) -> None:
        reader = Reader(**{field.name: flags.pop(field.name) for field in fields(Reader)})
        # A switch that is off was not given, and so leaves a saved option as it is.
        given = {name: value for name, value in flags.items() if value is not False}
        # The folder of checkpoints is reserved later, once the arguments are known to be right.
        options = options_type(**given, checkpoints=f"{output}.resume", progress=not reader.quiet)
        _check_files(corpus, output, options, text_format)
        _train(corpus, output, options, reader, text_format, dry_run)

    *own_parameters, _ = inspect.signature(command).parameters.values()
    parameters = [
        *own_parameters,
        *(_parameter(field) for field in fields(options_type) if field.metadata["flag"]),
        *inspect.signature(Reader).parameters.values(),
    ]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    command.__name__, command.__doc__ = options_type.trains, help
    return command


def _parameter(field: Field) -> inspect.Parameter:
    """Return the parameter that typer turns into an option's flag."""
    value_type, metavar = field.metadata["flag"]
    help = with_flags_named(field.metadata["description"])
    if value_type == list[str]:
        help += " It may be repeated."
    flag = option(help, "--" + field.name.replace("_", "-"), metavar=metavar)
    return inspect.Parameter(
        field.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=False if value_type is bool else field.default,
        annotation=Annotated[value_type, flag],
    )


def with_flags_named(description: str) -> str:
    """Return an option's description, with the options that it mentions written as flags."""
    for field in fields(ParserOptions):
        description = description.replace(f"`{field.name}`", "--" + field.name.replace("_", "-"))
    return description


def _check_files(corpus: list[str], output: str, options: Options, text_format: str | None) -> None:
    given = options.given()
    if text_format and "text" not in given:
        raise InputError("--text-format is for --text; the corpus's is --format")
    check_model_output(output)
    check_paths(files_of(given.get("pretrained")), output)
    inputs = [*corpus, *given.get("text", []), *given.get("labelled", [])]
    inputs += given.get("related", [])
    check_paths([*inputs, *map(given.get, ["vectors", "validate", "tagger", "dictionary"])], output)
    check_paths([given.get("init")])  # The output may replace this one.


def _train(
    corpus: list[str],
    output: str,
    options: Options,
    reader: Reader,
    text_format: str | None,
    dry_run: bool,
) -> None:
    from ..recipes import trainers
    from ..recipes.checkpoints import reserved_checkpoints

    if dry_run:
        plan = trainers.dry_run(*_read(corpus, options, reader, text_format))
        print(format_message.get()(plan))
        return
    is_device = Path(output).exists() and not Path(output).is_file()  # such as /dev/null
    with nullcontext() if is_device else reserved_checkpoints(output) as folder:
        options = replace(options, checkpoints=folder, resume=options.resume and not is_device)
        try:
            trainers.train(*_read(corpus, options, reader, text_format)).save(output)
        except KeyboardInterrupt:
            print(
                "stopped; the same command with --resume keeps what was finished", file=sys.stderr
            )
            raise
    reader.say(f"wrote {output} ({Path(output).stat().st_size / 1e6:.1f} MB)")


def _with_models(options: Options) -> Options:
    """Return the options with models in place of the names of functions and of model files."""
    given = options.given()
    models = build_models(given.get("model"), options.seed or 0)
    changes: dict[str, Any] = {"model": None}
    if options.trains in models:
        changes = models[options.trains]._asdict()
    if "init" in given:
        changes["init"] = _loaded(given["init"], models, "init", options.trains)
    elif "tagger" in given:
        for_tagger = {kind: built for kind, built in models.items() if kind == "tagger"}
        changes["tagger"] = _loaded(given["tagger"], for_tagger, "tagger", "tagger")
    elif options.trains == "tagger" and "parser" in models:
        raise InputError("--model gives a model for a parser, so use `train parser`")
    elif options.trains == "parser" and "tagger" in models:
        raise InputError("--model gives a model for a tagger: train that first, and add --tagger")
    return replace(options, **changes)


def _loaded(path: str, models: dict[str, Built], name: str, kind: str) -> object:
    analyser = load_with(path, models)
    if analyser.kind != kind:
        raise InputError(f"`{name}` needs a {kind}, and {path} is not one")
    return analyser


def _describe_dictionary(entries: "WordList", path: str) -> str:
    """Return enough for the user to notice that the file has been misread."""
    words = {entry.word for entry in entries}
    with_lemma = {entry.word for entry in entries if entry.lemma}
    word, tag, lemma, _ = entries[0]
    return (
        f"read {len(words):,} words from {path}, {len(with_lemma):,} of them with a lemma\n"
        f"  first entry: word {word!r}, tag {tag or '_'!r}, lemma {lemma or '_'!r}"
    )


def _read(
    corpus: list[str], options: Options, reader: Reader, text_format: str | None
) -> tuple[Iterator["Sentence"], Options]:
    """Return the corpus, and the options with sentences in place of the names of files."""
    from ..corpus.dictionary import read_dictionary
    from ..corpus.folders import list_labelled_files

    options = _with_models(options)
    if isinstance(options.dictionary, str):
        entries = read_dictionary(options.dictionary, reader.encoding)
        reader.say(_describe_dictionary(entries, options.dictionary))
        options = replace(options, dictionary=entries)
    given = options.given()
    trained = given.get("init") or given.get("tagger")
    tokenisation = trained.cutting if trained else None
    # --format describes the corpus alone, and the other flags of the reader apply where they can.
    sentences: dict[str, Any] = {}
    if "text" in given:
        text_reader = replace(reader, format=text_format)
        flags = "--text-format, --columns or --field"
        sentences["text"] = text_reader.read(given["text"], tokenisation, flags, mixed=True)
    any_format, flags = replace(reader, format=None), "--columns or --field"
    for name in "labelled", "related":
        if name in given:
            files = [file for source in given[name] for file in list_labelled_files(source)]
            sentences[name] = list(any_format.read(files, tokenisation, flags, mixed=True))
    if "validate" in given:
        held_out = any_format.read(given["validate"], tokenisation, flags, mixed=True)
        sentences["validate"] = list(held_out)
    return reader.read(corpus, tokenisation, mixed=bool(sentences)), replace(options, **sentences)
