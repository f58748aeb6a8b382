"""Synthesises the demo's audio, and more of the same voices for the tests, with three Piper voices.

usage: python export/make_demo.py        (needs piper-tts, huggingface_hub, soundfile and soxr)
"""

from functools import cache
from pathlib import Path

import numpy as np
import soundfile
import soxr
from huggingface_hub import hf_hub_download
from piper import PiperVoice

RATE = 16000
FOLDER = Path(__file__).parents[1] / "rtspk/data/demo"
TESTS = Path(__file__).parents[1] / "tests/voices"
VOICES = {
    "ana": "en/en_US/ljspeech/medium/en_US-ljspeech-medium",
    "ben": "en/en_US/john/medium/en_US-john-medium",
    "stranger": "en/en_GB/cori/high/en_GB-cori-high",
}
ENROLMENT = (
    "The little computer sits on the shelf above the kettle, between a jar of buttons and the radio. "
    "It never learns what we say, only which of us is talking. On Sundays we bake bread, water the "
    "tomatoes and argue about the crossword. Last winter the pipes froze twice, and a very cheerful "
    "plumber came to thaw them. This year I should like to paint the front door yellow."
)
MORE = (
    "My neighbour keeps bees at the bottom of his garden, and every August he leaves a jar of honey on our step. "
    "Nobody knows how old the apple tree is, although the postman claims that his grandfather climbed it. "
    "When the wind blows from the west you can hear the trains, slow and heavy, going down towards the harbour. "
    "We meant to fix the roof in spring, then in summer, and now there is a bucket in the attic which we call George. "
    "Please remind me to buy lemons, string, and a birthday card for my youngest cousin. "
    "Tomorrow should be bright but chilly, with a few showers drifting over the hills by early evening."
)
# Who speaks, what they say, and the pause after it in seconds.
CONVERSATION = (
    ("ana", "Good morning! Has anybody seen the key to the garden shed?", 1.6),
    ("ben", "I think it is still in my coat, hanging by the back door.", 1.6),
    ("stranger", "Hello there, I have a parcel for number twelve. Could somebody sign for it, please?", 1.6),
    ("ben", "That must be the new microphone, I ordered it on Monday and they said it would take", 0),
    ("ana", "Well, bring it inside before the rain starts, and shut the gate behind you.", 1.6),
)


@cache
def voice(name):
    hf_hub_download("rhasspy/piper-voices", f"{VOICES[name]}.onnx.json")
    return PiperVoice.load(hf_hub_download("rhasspy/piper-voices", f"{VOICES[name]}.onnx"))


def speak(name, text, pause_s):
    chunks = list(voice(name).synthesize(text))
    samples = soxr.resample(np.concatenate([c.audio_float_array for c in chunks]), chunks[0].sample_rate, RATE)
    return np.pad(0.05 * samples / samples.std(), (0, round(pause_s * RATE)))


def write(name, *parts, folder=FOLDER):
    samples = np.concatenate([np.zeros(RATE // 2), *parts])
    samples += np.random.default_rng(0).normal(0, 3e-4, len(samples))  # a quiet room
    with soundfile.SoundFile(folder / f"{name}.opus", "w", RATE, 1, "OPUS", format="OGG") as file:
        file.comment = "Synthetic speech, made with Piper"
        file.write(samples)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for member in ("ana", "ben"):
        write(member, speak(member, ENROLMENT, 0.3))
    write("conversation", *(speak(*turn) for turn in CONVERSATION))
    write("stranger", speak("stranger", ENROLMENT, 0.3), folder=TESTS)
    for name in VOICES:
        write(f"{name}-more", speak(name, MORE, 0.3), folder=TESTS)
