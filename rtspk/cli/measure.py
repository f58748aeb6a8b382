"""evaluate, sweep and bench."""

import logging
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from rtspk.cli.options import Device, Json, ModelFile, Tolerance, check_output, listed, load, model_path
from rtspk.cli.output import REJECTED, complain, progress, say, say_json, table
from rtspk.errors import needs_extra


def evaluate(
    folders: Annotated[list[Path], Argument(metavar="FOLDER...", help="Each has a folder of audio for each person.")],
    model: ModelFile = None,
    split: Annotated[bool, Option("--split", help="Enrol half of the audio in a fresh model; test the rest.")] = False,
    recipe: Annotated[str | None, Option(help="Like --split, and trains this recipe.")] = None,
    lengths: Annotated[str, Option(help="Of the clips, in seconds.")] = "1.5,3,10",
    tolerance: Tolerance = None,
    report: Annotated[Path | None, Option(metavar="HTML", help="Write a page with plots.")] = None,
    as_json: Json = False,
) -> None:
    """Measure how well a model knows your voices."""
    from rtspk.evaluation import accuracy
    from rtspk.evaluation.clips import model_and_tests
    from rtspk.training.corpus import find_corpus

    check_output(report, ".html", ".htm")
    if report:
        with needs_extra("train"):
            from rtspk.evaluation.report import render
    lengths_s, tests = listed(lengths, float, "--lengths"), find_corpus(*folders)
    if not (split or recipe or model or model_path(None).exists()):
        logging.getLogger("rtspk").warning("there is no model at %s, so the audio is split", model_path(None))
        split = True
    if split or recipe:
        loaded, tests = model_and_tests(tests, recipe, model, progress)
    else:
        loaded = load(model)
    if tolerance is not None:
        loaded.tolerance = tolerance
    result = accuracy.evaluate(loaded, tests, lengths_s, progress)
    if report:
        report.write_text(render(result), "utf-8")
    if as_json:
        say_json(result.as_json())
        return
    headings, *rows = zip(accuracy.COLUMNS, *result.rows(), strict=True)
    table(headings, rows)
    for note in ("", *result.notes()):
        say(note)


def sweep(
    corpus: Annotated[Path, Argument(metavar="CORPUS", help="A folder with a folder of audio for each speaker.")],
    test: Annotated[Path | None, Option(metavar="FOLDER", help="Test audio. Default: half of the corpus.")] = None,
    recipe: Annotated[str, Option(help="pca-gmm or ica-vqhmm.")] = "pca-gmm",
    dimensions: Annotated[str, Option("--dimensions", "-d", help="Such as 4,8,14. Default: a spread.")] = "",
    projection: Annotated[str, Option(help="Any of none, pca, whitened-pca, ica, lda.")] = "",
    contrast: Annotated[str, Option(help="Any of logcosh, exp, cube.")] = "",
    states: Annotated[str, Option(help="Such as 1,2,4,8.")] = "",
    backend: Annotated[str, Option(help="Any of gmm, vqhmm.")] = "",
    length: Annotated[float, Option(help="Of the test clips, in seconds.")] = 3.0,
    plot: Annotated[Path | None, Option(metavar="IMAGE", help="Plot accuracy and CPU against d.")] = None,
    as_json: Json = False,
) -> None:
    """Find the fewest dimensions that your voices need."""
    from rtspk.evaluation.clips import split
    from rtspk.training.corpus import find_corpus
    from rtspk.training.recipes import recipe_named

    check_output(plot, ".png", ".svg", ".pdf")
    with needs_extra("train"):
        from rtspk.evaluation import sweep as sweeps

    base, found = recipe_named(recipe), find_corpus(corpus)
    recipes = sweeps.grid(
        base,
        backend=listed(backend, str, "--backend"),
        projection=listed(projection, str, "--projection"),
        contrast=listed(contrast, str, "--contrast"),
        states=listed(states, int, "--states"),
        dimensions=listed(dimensions, int, "--dimensions") or sweeps.spread(base),
    )
    enrolment, tests = (found, find_corpus(test)) if test else split(found, base.front_end.rate)
    points = sweeps.sweep(sweeps.extract(base, enrolment, tests, length, progress), recipes, progress)
    smallest = {label: sweeps.smallest_d(curve) for label, curve in sweeps.curves(points).items()}
    if plot:
        sweeps.plot(points).savefig(plot)
    if as_json:
        say_json({"points": [point.as_json() for point in points], "smallest_d": smallest})
        return
    rows = [(p.label, p.recipe.dimensions, p.accuracy.percent(), f"{p.cpu_ms_per_s:.2f}") for p in points]
    table(("Settings", "d", f"Top-1 of {len(points[0].right)} clips", "CPU, ms/s"), rows)
    say()
    for label, d in smallest.items():
        say(f"{label}: d = {d} is the smallest that loses nothing significant.")


def bench(
    model: ModelFile = None,
    live: Annotated[bool, Option("--live", help="Also measure the real microphone path.")] = False,
    device: Device = None,
    max_p99_ms: Annotated[float | None, Option(help="Exit 1 if the p99 block time is over this.")] = None,
    max_rtf: Annotated[float | None, Option(help="Exit 1 if the real-time factor on speech is over this.")] = None,
    as_json: Json = False,
) -> None:
    """Measure latency and CPU on this device."""
    from rtspk.evaluation import latency, latency_report

    path = model_path(model)
    figures: dict[str, Any] = latency.measure(path if model or path.exists() else None, live, device, progress)
    if as_json:
        say_json(figures)
    else:
        for title, rows in latency_report.sections(figures):
            table(title, rows)
            say()
    if overruns := latency.overruns(figures, max_p99_ms, max_rtf):
        complain(f"over budget: {'; '.join(overruns)}")
        raise Exit(REJECTED)
