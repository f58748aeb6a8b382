"""Fetches a speaker network, and recognises the one that rtspk has thresholds for."""

import json
import logging
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

from rtspk.audio import Array
from rtspk.errors import ModelError
from rtspk.features.runtime import Graph
from rtspk.features.vad import last
from rtspk.model.locations import DATA, cache_folder
from rtspk.model.progress import Progress, silently
from rtspk.model.schema import Json, calibration_from
from rtspk.scoring.network import Network
from rtspk.scoring.normaliser import Calibration
from rtspk.scoring.stage import Band
from rtspk.stream.segmenter import speech_of

log = logging.getLogger(__name__)

DEFAULT = "campplus"
URLS = {
    DEFAULT: "https://github.com/k2-fsa/sherpa-onnx/releases/download/speaker-recongition-models/"
    "3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx"
}
WITHOUT = "going on with the bundled model, which misses most short commands in a room"
KNOWN = DATA / "campplus.json"
MAX_BYTES = 512 << 20
CHUNK = 1 << 18
SAME_NETWORK = 0.95  # the cosine of fingerprints: 8-bit weights keep 0.99, and other weights give about 0
PROBES = (("ana", 4.0), ("ben", 4.0), ("ana", 1.1), ("ben", 2.1))  # long, and as short as a stream's looks


@cache
def _known(path: Path) -> Json:
    return dict(json.loads(path.read_text()))


def known_calibrations() -> dict[str, Calibration]:
    return {name: calibration_from(stored) for name, stored in _known(KNOWN)["calibrations"].items()}


def network_stage(graph: Graph, light: Mapping[str, Band], calibrations: Mapping[str, Calibration]) -> dict[str, Band]:
    return {
        name: Band(Network(band.scorer.front_end, {"network": graph}, {}), calibrations.get(name, Calibration()))
        for name, band in light.items()
    }


def fingerprints(network: Network) -> Array:
    """Embeddings of the demo's speech. The published file's hash has changed before; these do not."""
    heard = {name: list(speech_of(DATA / f"demo/{name}.opus", network.front_end)) for name in ("ana", "ben")}
    try:
        prints = np.array([network.embed(last(heard[name], speech_s)) for name, speech_s in PROBES])
    except ModelError:
        raise
    except Exception:  # onnxruntime's errors share no other base
        raise ModelError("the network fails on a few seconds of speech") from None
    if not np.isfinite(prints).all():
        raise ModelError("the network gives embeddings that are NaN or infinite")
    return prints


def download(url: str, progress: Progress = silently) -> bytes:
    import http.client
    import urllib.request

    try:
        with urllib.request.urlopen(url, timeout=30) as response:
            size = int(response.headers.get("Content-Length", 0))
            if not 0 < size <= MAX_BYTES:
                raise ModelError(f"{url} does not hold a network of up to {MAX_BYTES >> 20} MiB")
            steps = range(0, size, CHUNK)
            data = b"".join(response.read(CHUNK) for _ in progress(steps, "Downloading", len(steps)))
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise ModelError(f"cannot download {url}: {getattr(error, 'reason', error)}") from None
    if len(data) != size:
        raise ModelError(f"the download of {url} broke off after {len(data)} of {size} bytes")
    return data


def stage_from(source: str, light: Mapping[str, Band], progress: Progress = silently) -> dict[str, Band]:
    """`source` is a file, or a name in URLS. A download must be the known network, and is kept in the cache."""
    if source not in URLS:
        if not Path(source).is_file() or Path(source).stat().st_size > MAX_BYTES:
            limit = f"{MAX_BYTES >> 20} MiB"
            raise ModelError(f"{source}: give an ONNX file of up to {limit}, or one of: {', '.join(URLS)}")
        stage, known = _examined(Path(source).read_bytes(), source, light)
        if not known:
            log.warning("rtspk has no thresholds for this network: it names nobody until you run `rtspk calibrate`")
        return stage
    kept = cache_folder() / f"{source}.onnx"
    with suppress(OSError, ModelError):  # then it is fetched again
        stage, known = _examined(kept.read_bytes(), source, light)
        if known:
            return stage
    stage, known = _examined(data := download(URLS[source], progress), URLS[source], light)
    if not known:
        raise ModelError(f"the download from {URLS[source]} is not the network that rtspk has thresholds for")
    with suppress(OSError):  # the service has no cache
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_bytes(data)
    return stage


def _examined(onnx: bytes, source: str, light: Mapping[str, Band]) -> tuple[dict[str, Band], bool]:
    graph, theirs = Graph(onnx), np.array(_known(KNOWN)["fingerprints"])
    try:
        prints = _prints(graph, light)
    except ModelError as error:
        raise ModelError(f"{source}: {error}") from None
    if not (known := are_alike(prints, theirs)):
        return network_stage(graph, light, {}), known
    return network_stage(quickened(graph, light), light, known_calibrations()), known


def are_alike(prints: Array, others: Array) -> bool:
    return prints.shape == others.shape and bool(np.vecdot(prints, others).min() > SAME_NETWORK)


def quickened(graph: Graph, light: Mapping[str, Band]) -> Graph:
    """CAM++, rewritten to run twice as fast. An export that cannot be rewritten faithfully runs as it is."""
    from rtspk.model.campplus import rewritten

    with suppress(ModelError, ValueError, LookupError):
        if are_alike(_prints(graph, light), _prints(quick := Graph(rewritten(graph.onnx)), light)):
            return quick
    return graph


def _prints(graph: Graph, light: Mapping[str, Band]) -> Array:
    return fingerprints(Network(light["wide"].scorer.front_end, {"network": graph}, {}))
