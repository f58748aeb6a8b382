"""Listens to someone who reads aloud, until it has heard enough speech to enrol them."""

from collections.abc import Iterable, Iterator

from rtspk.audio import RATE, Array
from rtspk.audio.clipping import ClipMeter
from rtspk.errors import EnrolmentError
from rtspk.features.vad import Hop, speech_in
from rtspk.model.enrolment import PIECE_S, Take, check_clipping, heard_in, is_fit
from rtspk.model.model import Model
from rtspk.scoring.embedding import Embedder
from rtspk.scoring.scorer import Piece
from rtspk.stream.segmenter import Segmenter

SPEECH_S = 20
PATIENCE_S = 15  # without any speech
LIMIT_S = 180
PASSAGE = """\
Every morning I put the kettle on, open the kitchen window and check whether it will rain.
The bus usually comes at twenty past eight, though on Thursdays I enjoy walking through the park.
A huge yellow dog lives by the bridge, and joyfully chases each pigeon that he sees.
In the evening we share some soup, fresh bread and cheese, and talk about nothing much.
If I could choose one journey, I would go north by train, to watch the mountains turn white."""


class Reading:
    """Iterating listens to 16 kHz blocks, and yields once for each second of speech. `take` then holds it.

    Each piece is embedded as it comes, so that little is left to wait for at the end.
    """

    def __init__(self, model: Model, blocks: Iterable[Array], speech_s: int = SPEECH_S) -> None:
        self._blocks, self._speech_s = blocks, speech_s
        self._segmenter, self._clipping = Segmenter(model.front_end, RATE), ClipMeter()
        scorers = (band.scorer for bands in model.stages.values() for band in bands.values())
        self._embedders = [scorer for scorer in scorers if isinstance(scorer, Embedder)]
        self.take: Take = []

    def __iter__(self) -> Iterator[None]:
        run: list[Hop] = []
        counted, spoke_at = 0, 0.0
        for block in self._blocks:
            self._clipping.push(block)
            for hop in filter(None, self._segmenter.push(block)):
                run.append(hop)
                if speech_in(run) >= PIECE_S:
                    spoke_at, run = self._segmenter.time if self._keep(run) else spoke_at, []
            while counted < min(int(heard_in([self.take])), self._speech_s):
                counted += 1
                yield
            if counted >= self._speech_s or self._segmenter.time > min(LIMIT_S, spoke_at + PATIENCE_S):
                break
        if speech_in(run) >= PIECE_S / 2:
            self._keep(run)
        if not self.take:
            raise EnrolmentError("no speech was heard; `rtspk doctor` checks the microphone")
        check_clipping(self._clipping, "the microphone")

    def _keep(self, hops: list[Hop]) -> bool:
        if kept := is_fit(hops):
            self.take.append(piece := Piece(hops))
            for embedder in self._embedders:
                embedder.embedding_of(piece)
        return kept
