"""Real servers of the tests' own: a sound server that PortAudio opens, an MQTT broker, and rtspk itself."""

import asyncio
import ctypes.util
import http.client
import json
import os
import secrets
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from wyoming.asr import Transcribe, Transcript
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncTcpClient
from wyoming.event import async_read_event, async_write_event
from wyoming.info import AsrModel, AsrProgram, Attribution, Info

from tests.support import RATE, RTSPK, need, program, s16, until


def free_port():
    """From below the range that the kernel hands out, where another test's connection could take it."""
    while True:
        with suppress(OSError), socket.create_server(("127.0.0.1", 10000 + secrets.randbelow(20000))) as probe:
            return probe.getsockname()[1]


class Server:
    process = None

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()


class VirtualMicrophone(Server):
    """A private PulseAudio server. Whatever is played into its sink comes out of ALSA's default input."""

    def __init__(self, rate=RATE, channels=1):
        need(ctypes.util.find_library("portaudio"), "libportaudio2")
        self._temporary = tempfile.TemporaryDirectory()  # a short path, for the socket
        self._folder = folder = Path(self._temporary.name)
        self._sink = f"format=s16le rate={rate} channels={channels}"
        self._server = f"unix:{folder}/socket"
        (folder / "asound.conf").write_text(
            f'pcm.!default {{ type pulse server "{self._server}" device "microphone.monitor" }}'
        )
        self.env = os.environ | {"ALSA_CONFIG_PATH": str(folder / "asound.conf")}

    def start(self):
        (self._folder / "socket").unlink(missing_ok=True)
        self.process = subprocess.Popen(
            [
                *(program("pulseaudio"), "-n", "--daemonize=no", "--exit-idle-time=-1", "--use-pid-file=no"),
                *("--disable-shm=yes", "--realtime=no", "--high-priority=no"),
                *("-L", f"module-null-sink sink_name=microphone {self._sink} norewinds=1"),
                *("-L", f"module-native-protocol-unix socket={self._folder}/socket auth-anonymous=1"),
            ],
            env=os.environ | {"HOME": str(self._folder), "XDG_RUNTIME_DIR": str(self._folder)},
            stderr=subprocess.DEVNULL,
        )
        until((self._folder / "socket").exists)
        return self

    def is_recorded(self):
        line = [program("pactl"), "-s", self._server, "list", "short", "source-outputs"]
        return bool(subprocess.run(line, capture_output=True).stdout)

    def play(self, samples, check=True):
        """Returns when it has been played."""
        line = [program("pacat"), "-s", self._server, "-d", "microphone", "--latency-msec=200"]
        subprocess.run([*line, f"--rate={RATE}", "--channels=1"], input=s16(samples), check=check)


class Broker(Server):
    def __init__(self, folder, settings="allow_anonymous true"):
        self.port = free_port()
        self._settings = folder / "mosquitto.conf"
        self._settings.write_text(f"user root\nlistener {self.port} 127.0.0.1\n{settings}\n")
        self.messages = []
        self.client = Client(CallbackAPIVersion.VERSION2)
        self.client.on_connect = lambda client, *_: client.subscribe("#")
        self.client.on_message = lambda _, __, message: self.messages.append((message.topic, message.payload.decode()))
        self.client.reconnect_delay_set(1, 1)

    def start(self, watch=True):
        self.process = subprocess.Popen([program("mosquitto"), "-c", self._settings], stderr=subprocess.DEVNULL)
        until(self._answers)
        if watch:
            self.client.connect_async("127.0.0.1", self.port)
            self.client.loop_start()
            until(self.client.is_connected)
        return self

    def _answers(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def on(self, topic):
        return [payload for heard, payload in self.messages if heard == topic]

    def __exit__(self, *_):
        self.client.loop_stop()
        self.kill()


class Transcriber:
    """A Wyoming speech-to-text server, on the `wyoming` package. Its transcript is the request's language."""

    def __init__(self):
        self.port, self.audio, self.answers = free_port(), {}, True
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def start(self):
        opening = asyncio.start_server(self._serve, "127.0.0.1", self.port)
        self._server = asyncio.run_coroutine_threadsafe(opening, self._loop).result()
        return self

    def stop(self):
        async def close():
            self._server.close()

        asyncio.run_coroutine_threadsafe(close(), self._loop).result()

    async def _serve(self, reader, writer):
        about = {"attribution": Attribution("", ""), "installed": True, "description": None, "version": None}
        text = ""
        while event := await async_read_event(reader):
            if event.type == "describe":
                models = [AsrModel(name="tiny", languages=["en", "pt"], **about)]
                offer = AsrProgram(name="whisper", models=models, supports_transcript_streaming=True, **about)
                await async_write_event(Info(asr=[offer]).event(), writer)
            elif event.type == "transcribe":
                self.audio[text := event.data["language"]] = bytearray()
            elif event.type == "audio-chunk":
                self.audio[text] += event.payload
            elif event.type == "audio-stop" and self.answers:
                await async_write_event(Transcript(text).event(), writer)
        writer.close()


async def command(port, text, audio, rate=RATE, width=2, channels=1, paced=False):
    """As Home Assistant sends it. Returns the answer, and the seconds from the end of the audio to it."""
    size = rate // 50 * width * channels
    async with AsyncTcpClient("127.0.0.1", port) as client:
        await client.write_event(Transcribe(language=text).event())
        await client.write_event(AudioStart(rate, width, channels).event())
        began = time.monotonic()
        for n, start in enumerate(range(0, len(audio), size), 1):
            await asyncio.sleep(began + n / 50 - time.monotonic() if paced else 0)
            await client.write_event(AudioChunk(rate, width, channels, audio[start : start + size]).event())
        began = time.monotonic()
        await client.write_event(AudioStop().event())
        return await client.read_event(), time.monotonic() - began


class Running(Server):
    """A command of rtspk's in the background. `events` and `log` fill as it prints."""

    def __init__(self, *words, env=None, command=RTSPK):
        line = [*command, *map(str, words)]
        self.process = subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=env)
        self.events, self.log = [], []
        threading.Thread(target=self._read, args=(self.process.stdout, self.events, json.loads), daemon=True).start()
        threading.Thread(target=self._read, args=(self.process.stderr, self.log, str.strip), daemon=True).start()

    @staticmethod
    def _read(stream, into, parse):
        for line in stream:
            into.append(parse(line))

    def logged(self, text):
        return sum(text in line for line in self.log)

    def of(self, *kinds):
        return [event for event in self.events if event["event"] in kinds]

    def names(self):
        return [event["speaker"] for event in self.of("identified", "unknown")]


class Site(Running):
    """`serve` with a [web] section, on a model and a port that a restart keeps."""

    PASSWORD = "open sesame"

    def __init__(self, model, settings="microphone = false", env=None, port=None, web="", command=RTSPK):
        self.port = port or free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        model.with_name("password").write_text(f"{self.PASSWORD}\r\n")
        (config := model.with_name("rtspk.toml")).write_text(
            f'name = "hall"\nmodel = "{model.name}"\n{settings}\n'
            f'[web]\nport = {self.port}\npassword_file = "password"\n{web}'
        )
        super().__init__("serve", "--config", config, env=env, command=command)
        until(lambda: self.logged("model:"), about=self.log)

    def call(self, method, path, body=None, status=200, **headers):
        """Checks the status, and gives the JSON or the bytes."""
        body = json.dumps(body).encode() if isinstance(body, dict) else body
        headers = {"Authorization": f"Bearer {self.PASSWORD}"} | {k.replace("_", "-"): v for k, v in headers.items()}
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request(method, f"/api/{path}", body, headers)
            response = connection.getresponse()
            content = response.read()
        assert response.status == status, content
        return json.loads(content) if "json" in response.headers["Content-Type"] else content
