"""Which of the paper's claims hold in its two tables, as they come out here."""

from collections.abc import Callable, Iterator

import numpy as np

_TAGGERS = "`brown`", "`feature-hmm`", "`neural-hmm`", "`neural-hmm-conv`", "`neural-hmm-lstm`"
_PARSERS = "`unambiguous-dmv`", "`neural-dmv`", "`crf-autoencoder`"
_BETTER = "`paper` on our vectors"
# The claim, its table, the row that should win, and those that it should beat.
CLAIMS = [
    ("Vectors beat words, in an HMM", "tags", "`paper`, Gaussian", ["discrete HMM"]),
    ("The flow betters the Gaussian HMM", "tags", "`paper`", ["`paper`, Gaussian"]),
    ("The same, on our vectors", "tags", _BETTER, [f"{_BETTER}, Gaussian"]),
    ("The same, with our recipe", "tags", "**ours**", ["ours, Gaussian"]),
    ("The flow HMM beats every rival", "tags", "`paper`", _TAGGERS),
    ("It does on our vectors", "tags", _BETTER, _TAGGERS),
    ("Vectors beat induced tags, in a DMV", "trees", "`paper`, Gaussian", ["`paper`, discrete"]),
    ("The flow betters the Gaussian DMV", "trees", "`paper`", ["`paper`, Gaussian"]),
    ("The flow DMV beats every rival on induced tags", "trees", "`paper`", _PARSERS),
]


def table(scores: Callable[[str, str], np.ndarray | None]) -> Iterator[list[str]]:
    """A lead counts if it is over twice its standard error."""
    yield ["the paper's claim", "lead", "here"]
    for claim, name, winner, others in CLAIMS:
        ours, *theirs = (scores(f"paper-{name}", label) for label in (winner, *others))
        if ours is None or any(own is None for own in theirs):
            yield [claim, "not run", ""]
            continue
        best = max(theirs, key=np.mean)
        lead = ours.mean() - best.mean()
        error = np.sqrt(sum(own.var(ddof=1) / len(own) for own in (ours, best)))
        verdict = "holds" if lead > 2 * error else "fails" if lead < -2 * error else "not shown"
        yield [claim, f"{lead:+.1f} ±{error:.1f}", verdict]
