"""Runs rtspk against real Home Assistant, mosquitto and Whisper, with the automation in docs/home-assistant.md.

usage: home_assistant.py RTSPK WHISPER_PYTHON NETWORK_MODEL

Run it in a virtual environment that has `homeassistant`, whose first run only installs what it lacks. RTSPK is the
command, and WHISPER_PYTHON has `wyoming-faster-whisper`, `transformers` and `torch`. It needs mosquitto and ffmpeg.
"""

import asyncio
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import textwrap
import time
from contextlib import ExitStack
from pathlib import Path

from homeassistant import bootstrap, runner
from homeassistant.const import __version__
from homeassistant.core import Context

ROOT = Path(__file__).parents[1]
DEMO = ROOT / "rtspk/data/demo"
# Where each command is in the demo's conversation, and the answer that it must get.
COMMANDS = (("ana", 0, 4.5, "Good morning, Ana"), ("a stranger", 10.4, 6, None), ("ana", 0, 4.5, "Good morning, Ana"))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def serve(stack, port, *line):
    process = subprocess.Popen(list(map(str, line)), stdout=subprocess.DEVNULL)
    stack.callback(process.terminate)
    while process.poll() is None:
        with socket.socket() as probe:
            if not probe.connect_ex(("127.0.0.1", port)):
                return
        time.sleep(0.2)
    sys.exit(f"{line[0]} did not start")


async def audio(start_s, seconds):
    line = ["ffmpeg", "-v", "error", "-ss", start_s, "-t", seconds, "-i", DEMO / "conversation.opus", "-ar", 16000]
    samples = subprocess.check_output([*map(str, line), "-f", "s16le", "-"])
    for start in range(0, len(samples), 640):
        await asyncio.sleep(0.02)
        yield samples[start : start + 640]


async def add(hass, domain, **answers):
    flow = await hass.config_entries.flow.async_init(domain, context={"source": "user"})
    flow = await hass.config_entries.flow.async_configure(flow["flow_id"], answers)
    assert flow["type"] == "create_entry", flow
    await hass.async_block_till_done()


async def check(work, broker, proxy):
    hass = await bootstrap.async_setup_hass(runner.RuntimeConfig(str(work)))
    await hass.async_start()
    from homeassistant.components import assist_pipeline, stt

    await add(
        hass, "mqtt", broker="127.0.0.1", port=broker, other_settings={"set_client_cert": False, "set_ca_cert": "off"}
    )
    await add(hass, "wyoming", host="127.0.0.1", port=proxy)
    await asyncio.sleep(5)
    for entity in ("sensor.kitchen_speaker", "sensor.kitchen_last_speaker", "event.kitchen_voice", "stt.rtspk_kitchen"):
        assert hass.states.get(entity).state != "unavailable", entity
    pipeline = assist_pipeline.async_get_pipeline(hass)
    await assist_pipeline.async_update_pipeline(hass, pipeline, stt_engine="stt.rtspk_kitchen", stt_language="en")
    for who, start_s, seconds, expected in COMMANDS:
        events = []
        await assist_pipeline.async_pipeline_from_audio_stream(
            hass,
            context=Context(),
            event_callback=events.append,
            stt_metadata=stt.SpeechMetadata("en", stt.AudioFormats.WAV, stt.AudioCodecs.PCM, 16, 16000, 1),
            stt_stream=audio(start_s, seconds),
            end_stage=assist_pipeline.PipelineStage.INTENT,
        )
        data = {event.type: event.data for event in events}
        assert "error" not in data, data["error"]
        answer = data["intent-end"]["intent_output"]["response"]["speech"]["plain"]["speech"]
        last = hass.states.get("sensor.kitchen_last_speaker").state
        print(f"{who}: {data['stt-end']['stt_output']['text']!r} -> {answer!r}; Last speaker is {last}")
        assert (answer, last) == (expected, who) if expected else last == "stranger"
    print(f"Home Assistant {__version__}: all well")
    await hass.async_stop()


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    rtspk, whisper, network = sys.argv[1:]
    broker, upstream, proxy = (free_port() for _ in range(3))
    with ExitStack() as stack:
        work = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        automation = re.search("```yaml\n(.*?) *```", (ROOT / "docs/home-assistant.md").read_text(), re.DOTALL)[1]
        http = f"http:\n  server_host: 127.0.0.1\n  server_port: {free_port()}\n"
        (work / "configuration.yaml").write_text(
            f"{http}assist_pipeline:\nautomation:\n  -\n{textwrap.indent(automation, '  ')}"
        )
        (work / "rtspk.toml").write_text(
            f'name = "kitchen"\nmodel = "model"\nmicrophone = false\n[mqtt]\nhost = "127.0.0.1"\nport = {broker}\n'
            f'[wyoming]\nuri = "tcp://127.0.0.1:{proxy}"\nupstream = "tcp://127.0.0.1:{upstream}"'
        )
        shutil.copy(network, work / "model")
        for name in ("ana", "ben"):
            subprocess.run([rtspk, "enroll", name, DEMO / f"{name}.opus", "--model", work / "model"], check=True)
        serve(stack, broker, shutil.which("mosquitto") or "/usr/sbin/mosquitto", "-p", broker)
        model = ("--stt-library", "transformers", "--model", "openai/whisper-tiny", "--language", "en")
        serve(
            stack,
            upstream,
            whisper,
            "-m",
            "wyoming_faster_whisper",
            *model,
            "--uri",
            f"tcp://127.0.0.1:{upstream}",
            "--data-dir",
            work,
        )
        serve(stack, proxy, rtspk, "serve", "--config", work / "rtspk.toml")
        asyncio.run(check(work, broker, proxy))
