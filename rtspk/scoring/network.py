"""A speaker network, 3D-Speaker's or WeSpeaker's, as sherpa-onnx publishes them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from rtspk.audio import RATE, Array
from rtspk.audio.channels import telephone
from rtspk.errors import ModelError
from rtspk.features.bandwidth import bandwidth_of
from rtspk.features.chain import all_frames
from rtspk.features.settings import FrontEnd
from rtspk.features.vad import Hop, joined, speech_in
from rtspk.scoring.embedding import Embedder, cosines, unit
from rtspk.scoring.scorer import Gallery, Raw

BANDS = 80
FLOOR = 1e-4  # of the mean band power
SPEECH_RMS = 0.05  # audio is brought to this level, so that Kaldi's fixed floor never matters


class Network(Embedder):
    kind = "network"
    speeds, copied_pieces = (0.7, 1.4), 2

    def start(self, gallery: Gallery) -> "NetworkAccumulator":
        return NetworkAccumulator(self, gallery)

    @cached_property
    def _layout(self) -> tuple[FrontEnd, float, str, str]:
        """The front end, the value of a full-scale sample, and the names of the input and output."""
        session = self.graphs["network"].session
        metadata = session.get_modelmeta().custom_metadata_map
        inputs, outputs = session.get_inputs(), session.get_outputs()
        framework = metadata.get("framework")
        if framework not in ("3d-speaker", "wespeaker"):
            raise ModelError(f"the network's framework is {framework!r}; rtspk runs 3d-speaker and wespeaker")
        if metadata.get("sample_rate") != str(RATE):
            raise ModelError(f"the network's sample_rate is {metadata.get('sample_rate')!r}, not {RATE}")
        if metadata.get("normalize_samples") not in ("0", "1"):
            raise ModelError("the network's metadata must set normalize_samples to 0 or 1")
        shape = inputs[0].shape if len(inputs) == 1 and inputs[0].type == "tensor(float)" else []
        if len(shape) != 3 or isinstance(shape[1], int) or shape[2] != BANDS:
            raise ModelError(f"the network must take one float input, [N, T, {BANDS}], for any T")
        if len(outputs) != 1 or len(outputs[0].shape) != 2:
            raise ModelError("the network must give one embedding, [N, D]")
        settings = FrontEnd(
            window="povey" if framework == "3d-speaker" else "hamming",
            filters=BANDS,
            low_hz=20,
            high_hz=RATE / 2,
            floor=float(np.finfo(np.float32).eps),
            cepstra=0,
            derivatives=0,
        )
        return settings, 1 if metadata["normalize_samples"] == "1" else 32768, inputs[0].name, outputs[0].name

    def log_mel(self, samples: Array) -> Array:
        """(frames, 80), as Kaldi computes them."""
        settings, full_scale, _, _ = self._layout
        return all_frames(samples, settings, full_scale**-2)

    def embed_frames(self, log_mel: Array) -> Array:
        _, _, takes, gives = self._layout
        return unit(self.graphs["network"]([gives], {takes: (log_mel - log_mel.mean(axis=0))[None]})[0][0])

    def embed(self, hops: Sequence[Hop]) -> Array:
        """Bands far below the speech are filled in: they tell of the room and the codec, not of the voice."""
        samples = joined(hops)
        if self.front_end.is_narrow and bandwidth_of(hops) == "wide":
            samples = telephone(samples, RATE)
        bands = np.exp(self.log_mel(samples * (SPEECH_RMS / samples.std())))
        return self.embed_frames(np.log(bands + FLOOR * bands.mean()))


class NetworkAccumulator:
    """Runs the network once on each push, so no audio is embedded twice."""

    def __init__(self, network: Network, gallery: Gallery) -> None:
        self._network, self._gallery = network, gallery

    def push(self, hops: Sequence[Hop], last: bool = False) -> Array | None:
        return speech_s * self._network.embed(hops) if (speech_s := speech_in(hops)) else None

    def read(self, statistics: Array) -> Raw:
        return cosines(self._gallery, unit(statistics))
