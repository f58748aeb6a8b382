"""init, train, calibrate and export."""

import shlex
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from rtspk.cli.options import ModelFile, Tolerance, check_output, load, model_path, store_at
from rtspk.cli.output import progress, say
from rtspk.errors import ModelError, SettingsError, needs_extra

Force = Annotated[bool, Option("--force", help="Replace a model even if people would be lost with it.")]


def init(
    network: Annotated[
        str | None, Option(metavar="ONNX", help="A speaker network's file, or campplus to download that one.")
    ] = None,
    model: ModelFile = None,
    force: Force = False,
) -> None:
    """Start an empty model, with or without a speaker network."""
    from rtspk.model.model import Model

    store = store_at(model)
    store.check_replaceable(set(), force)
    store.replace(Model.with_network(network, progress) if network else Model.bundled(), force)
    option = f" --model {shlex.quote(str(model))}" if model else ""
    say(f"Made {store.path}. Now enrol each person with `rtspk enroll NAME{option}`.")


def train(
    corpus: Annotated[Path, Argument(metavar="CORPUS", help="A folder with a folder of audio for each speaker.")],
    recipe: Annotated[str, Option(help="gmm-ubm, pca-gmm or ica-vqhmm.")] = "gmm-ubm",
    model: ModelFile = None,
    background_only: Annotated[bool, Option("--background-only", help="Enrol nobody.")] = False,
    backend: Annotated[str | None, Option(help="gmm, vqhmm or ubm.")] = None,
    projection: Annotated[str | None, Option(help="none, pca, whitened-pca, ica, lda or ordered.")] = None,
    dimensions: Annotated[int | None, Option("--dimensions", "-d", help="After the projection.")] = None,
    components: Annotated[int | None, Option(help="Gaussians, or centroids in all states together.")] = None,
    states: Annotated[int | None, Option(help="Of a VQ-HMM.")] = None,
    contrast: Annotated[str | None, Option(help="Of ICA: logcosh, exp or cube.")] = None,
    cms: Annotated[bool | None, Option("--cms/--no-cms", help="Cepstral mean subtraction.")] = None,
    rate: Annotated[int | None, Option(help="The model's sample rate, in Hz.")] = None,
    seed: Annotated[int | None, Option(help="The same seed gives the same model.")] = None,
    noise: Annotated[Path | None, Option(metavar="FOLDER", help="Noises to augment gmm-ubm with.")] = None,
    rooms: Annotated[Path | None, Option(metavar="FOLDER", help="Room responses, likewise.")] = None,
    force: Force = False,
) -> None:
    """Fit a model to a corpus, and enrol its speakers."""
    from rtspk.training.corpus import find_corpus
    from rtspk.training.recipes import recipe_named

    settings = recipe_named(recipe).but(
        backend=backend,
        projection=projection,
        dimensions=dimensions,
        components=components,
        states=states,
        contrast=contrast,
        cms=cms,
        rate=rate,
        seed=seed,
    )
    found, store = find_corpus(corpus), store_at(model)
    store.check_replaceable(set() if background_only else set(found), force)
    with needs_extra("train"):
        from rtspk.training import trainer

    trained = trainer.train(found, settings, background_only, noise, rooms, progress)
    store.replace(trained, force)
    say(f"Trained {recipe}, with {len(trained.speakers)} speakers enrolled, in {store.path}")


def calibrate(
    folders: Annotated[
        list[Path] | None,
        Argument(metavar="[FOLDER...]", help="New recordings, in a folder for each person, enrolled or not."),
    ] = None,
    model: ModelFile = None,
    tolerance: Tolerance = None,
) -> None:
    """Refit the thresholds on your recordings, or set the tolerance."""
    from rtspk.model.model import Model
    from rtspk.training import calibrate as calibration
    from rtspk.training.corpus import find_corpus

    if not folders and tolerance is None:
        raise SettingsError("give folders of recordings, or --tolerance, or both")
    with Model.edit(model_path(model)) as loaded:
        if tolerance is not None:
            loaded.tolerance = tolerance
        counts = calibration.calibrate(loaded, find_corpus(*folders), progress) if folders else {}
    for band, (targets, impostors) in counts.items():
        say(f"Calibrated {band}-band audio on {targets} trials of the right voice and {impostors} of a wrong one.")
    say(f"The thresholds aim to name at most {100 * loaded.tolerance:g}% of strangers.")


def export(
    output: Annotated[Path, Argument(metavar="ONNX", help="The file to write.")],
    model: ModelFile = None,
    band: Annotated[Literal["wide", "narrow"] | None, Option(help="Default: the widest.")] = None,
) -> None:
    """Write the model and its speakers as one ONNX file."""
    check_output(output, ".onnx")
    loaded = load(model)
    if output.exists() and output.samefile(model_path(model)):
        raise ModelError(f"{output} is the model itself; give the ONNX file another name")
    with needs_extra("train"):
        from rtspk.training import export as exporter

    onnx = exporter.export(loaded, band)
    output.touch(0o600)  # it holds voiceprints
    output.write_bytes(onnx)
    say(f"Wrote {output}; its metadata holds the speakers' names and the front-end settings.")
