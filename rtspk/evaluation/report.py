"""One self-contained HTML page for an evaluation."""

import base64
import io
from collections.abc import Iterable, Sequence
from html import escape

import numpy as np
from matplotlib.figure import Figure
from scipy.special import ndtri

from rtspk.evaluation.accuracy import COLUMNS, Evaluation, Outcomes
from rtspk.evaluation.metrics import Detection

WORST = 10
MAX_MATRIX = 50
STYLE = """
body { font: 16px/1.45 system-ui, sans-serif; max-width: 70em; margin: 2em auto; padding: 0 1em; color: #222 }
table { border-collapse: collapse; font-size: .85em } img { max-width: 100% }
th, td { padding: .3em .7em; border-bottom: 1px solid #ddd; text-align: right; white-space: nowrap }
th:first-child, td:first-child { text-align: left }
.warning { background: #fff3cd; padding: .6em 1em; border-left: 4px solid #d90 }
"""


def render(evaluation: Evaluation) -> str:
    length = min(evaluation.outcomes, key=lambda seconds: abs(seconds - 3))
    outcomes = evaluation.outcomes[length]
    body = [
        f"<h1>How well rtspk knows {len(evaluation.names)} voices</h1>",
        *(f'<p class="warning">Warning: {escape(warning)}.</p>' for warning in evaluation.warnings),
        _table(COLUMNS, evaluation.rows()),
        *(f"<p>{escape(note)}</p>" for note in evaluation.notes()),
        "<h2>Detection</h2>",
        _image(_det(evaluation), "DET curves"),
        _image(_histograms(outcomes, length), "Score histograms"),
        f"<h2>The worst speakers, on {length:g} s clips</h2>",
        _table(("Speaker", "Clips", "Wrong", "Most often taken for"), _worst(evaluation.names, outcomes)),
        f"<h2>Confusion matrix, on {length:g} s clips</h2>",
        _image(_confusions(evaluation.names, outcomes), "Confusion matrix"),
    ]
    head = f'<meta charset="utf-8"><title>rtspk evaluation</title><style>{STYLE}</style>'
    return f'<!doctype html>\n<html lang="en"><head>{head}</head><body>\n' + "\n".join(body) + "\n</body></html>\n"


def _table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [("th", columns), *(("td", row) for row in rows)]
    cells = ("".join(f"<{tag}>{escape(text)}</{tag}>" for text in row) for tag, row in lines)
    return "<table>" + "".join(f"<tr>{row}</tr>" for row in cells) + "</table>"


def _image(figure: Figure, alt: str) -> str:
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return f'<img alt="{alt}" src="data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}">'


def _det(evaluation: Evaluation) -> Figure:
    figure = Figure((5.2, 4.4), layout="constrained")
    ticks = np.array([0.1, 0.5, 2, 5, 10, 20, 40, 60])
    axes = figure.add_subplot(title="DET curve", xlabel="False accepts, %", ylabel="Misses, %")
    for length, outcomes in evaluation.outcomes.items():
        misses, accepts = Detection(outcomes.scores.ravel(), outcomes.is_target.ravel()).curve()
        axes.plot(*ndtri(np.clip([accepts, misses], 6e-4, 0.9)), label=f"{length:g} s")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(ndtri(ticks / 100), [f"{tick:g}" for tick in ticks])
    axes.set(xlim=ndtri([5e-4, 0.7]), ylim=ndtri([5e-4, 0.7]))
    axes.grid(alpha=0.3)
    axes.legend()
    return figure


def _histograms(outcomes: Outcomes, length: float) -> Figure:
    figure = Figure((5.2, 4.4), layout="constrained")
    axes = figure.add_subplot(title=f"Scores of {length:g} s clips", xlabel="Log-likelihood ratio", yticks=[])
    judged = np.isfinite(outcomes.scores)
    bins = np.histogram_bin_edges(outcomes.scores[judged], 50).tolist()
    for label, kind in (("Someone else", ~outcomes.is_target), ("The speaker", outcomes.is_target)):
        if len(scores := outcomes.scores[judged & kind]):
            axes.hist(scores, bins, density=True, alpha=0.6, label=f"{label} ({len(scores)})")
            axes.legend()
    return figure


def _errors(outcomes: Outcomes) -> list[tuple[str, float]]:
    """Each speaker's share of wrong answers, worst first."""
    wrong = outcomes.said != outcomes.truth
    shares = [(str(who), float(wrong[outcomes.speakers == who].mean())) for who in np.unique(outcomes.speakers)]
    return sorted(shares, key=lambda item: -item[1])


def _worst(names: list[str], outcomes: Outcomes) -> list[list[str]]:
    rows = []
    for who, share in _errors(outcomes)[:WORST]:
        own = outcomes.speakers == who
        mistakes = outcomes.said[own & (outcomes.said != outcomes.truth)]
        taken_for = ["nobody", *names][np.bincount(mistakes + 1).argmax()] if len(mistakes) else "-"
        rows.append([who if who in names else f"{who} (stranger)", str(own.sum()), f"{share:.0%}", taken_for])
    return rows


def _confusions(names: list[str], outcomes: Outcomes) -> Figure:
    """With very many speakers, only the worst are shown."""
    counts = np.zeros((len(names) + 1, len(names) + 1))
    np.add.at(counts, (outcomes.truth, outcomes.said), 1)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    worst = np.argsort(-(shares.sum(axis=1) - shares.diagonal())[:-1], kind="stable")[:MAX_MATRIX]
    shown = sorted(worst.tolist())
    side = 3.5 + 0.14 * len(shown)
    figure = Figure((side + 1, side), layout="constrained")
    axes = figure.add_subplot(xlabel="Named", ylabel="Spoke")
    picture = axes.imshow(shares[np.ix_([*shown, -1], [*shown, -1])], cmap="Blues", vmin=0, vmax=1)
    labels, places = [names[n][:20] for n in shown], range(len(shown) + 1)
    axes.set_xticks(places, [*labels, "nobody"], rotation=90, size=8, parse_math=False)
    axes.set_yticks(places, [*labels, "strangers"], size=8, parse_math=False)
    figure.colorbar(picture, label="Share of the speaker's clips", shrink=0.7)
    return figure
