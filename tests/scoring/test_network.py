import kaldi_native_fbank
import numpy as np
import pytest

from rtspk.audio.files import read
from rtspk.demo import CONVERSATION
from rtspk.features.runtime import Graph
from rtspk.scoring.network import Network
from tests.support import RATE, tiny_network


@pytest.mark.parametrize(
    ("framework", "window", "scale"), [("3d-speaker", "povey", 1), ("wespeaker", "hamming", 32768)]
)
def test_the_bands_match_kaldi_native_fbank(tmp_path, framework, window, scale):
    path = tiny_network(tmp_path / "tiny.onnx", framework=framework, normalize_samples=str(int(scale == 1)))
    samples = read(CONVERSATION)[: 3 * RATE]
    options = kaldi_native_fbank.FbankOptions()
    options.frame_opts.dither, options.frame_opts.window_type, options.mel_opts.num_bins = 0, window, 80
    reference = kaldi_native_fbank.OnlineFbank(options)
    reference.accept_waveform(RATE, samples * scale)
    expected = [reference.get_frame(n) for n in range(reference.num_frames_ready)]
    np.testing.assert_allclose(
        Network(None, {"network": Graph(path.read_bytes())}, {}).log_mel(samples), expected, atol=2e-3
    )
