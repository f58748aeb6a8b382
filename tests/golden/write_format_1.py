"""Wrote the files in format-1/. It runs only in a checkout of commit 499c49e, the release that had that format.

usage: python write_format_1.py FOLDER        (from that checkout's root)
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from rtspk.service.access.guard import Guard, Outcome
from rtspk.training.networks import with_network

from rtspk import Model, demo
from rtspk.audio.channels import telephone
from rtspk.audio.files import read
from rtspk.service.config import AccessConfig
from rtspk.training.calibrate import calibrate
from rtspk.training.recipes import RECIPES
from rtspk.training.trainer import train
from tests.support import tiny_network

out = Path(sys.argv[1])
ana, ben, talk = (read(demo.FOLDER / f"{name}.opus") for name in ("ana", "ben", "conversation"))
# Played at another speed, a voice is someone else's.
voices = {"ana": ana, "ben": ben, "Zoë": read((ben, 22400)), "dan": read((ana, 11200))}

model = demo.enrolled(Model.bundled())
model.enroll("Zoë", telephone(voices["Zoë"], 16000))
model.enroll("nobody", voices["dan"])
model.tolerance = 0.02
model.save(out / "bundled.rtspk")

guard = Guard(out / "bundled.rtspk", lambda: model, AccessConfig())
for name, code in (("ana", "80417"), ("ana", "0a1b2c3d"), ("ben", "2222"), ("Zoë", None)):
    guard.record.allow(name, model.speakers[name].enrolment, code)
for source, code, start_s in (("reader", "80417", 0), ("reader", "2222", 10.4), ("phone 555", "9999", 0)):
    if not isinstance(pending := guard.begin(source, code, 16000), Outcome):
        pending.hearing.push(np.pad(talk[round(start_s * 16000) :][: 5 * 16000], (0, 8 * 16000)))
        guard.finish(pending)

for recipe in ("pca-gmm", "ica-vqhmm"):
    train({name: [samples] for name, samples in voices.items()}, RECIPES[recipe]).save(out / f"{recipe}.rtspk")

with tempfile.TemporaryDirectory() as folder:
    model = with_network(str(tiny_network(Path(folder) / "tiny.onnx")))
for name in demo.MEMBERS:
    model.enroll(name, voices[name][: 11 * 16000])
strangers = {
    f"{n} {rate}": [read((own, rate))] for n, own in enumerate((ana, ben)) for rate in (10000, 12000, 21000, 25000)
}
calibrate(model, {name: [voices[name][11 * 16000 :]] for name in demo.MEMBERS} | strangers)
model.tolerance = 0.3  # the stand-in is a poor judge
model.save(out / "network.rtspk")
