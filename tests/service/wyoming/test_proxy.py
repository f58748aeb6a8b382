import asyncio
import json
import socket
from contextlib import ExitStack

import numpy as np
import pytest
from wyoming.client import AsyncTcpClient
from wyoming.info import Describe, Info

from rtspk.audio.files import read
from rtspk.service.wyoming.proxy import HOLD_S, MAX_CONNECTIONS
from tests.rigs import Site, Transcriber, command, free_port
from tests.support import RATE, hush, s16, speech, until


@pytest.fixture
def upstream():
    yield (server := Transcriber().start())
    server.stop()


@pytest.fixture
def proxy(home_file, upstream):
    with ExitStack() as stack:

        def start(settings=""):
            port = free_port()
            section = f'[wyoming]\nuri = "tcp://127.0.0.1:{port}"\nupstream = "tcp://127.0.0.1:{upstream.port}"'
            service = stack.enter_context(Site(home_file, f"microphone = false\n{section}\n{settings}"))
            service.proxy = port
            return service

        yield start


def spoken(who, start=0):
    return s16(np.concatenate([hush(0.3), speech(who, 3, start), hush(0.7)]))


def ask(service, text, audio, **layout):
    answer = asyncio.run(command(service.proxy, text, audio, **layout))[0]
    return answer.data["text"] if answer.type == "transcript" else f"error: {answer.data['text']}"


def describe(service):
    async def talk():
        async with AsyncTcpClient("127.0.0.1", service.proxy) as client:
            await client.write_event(Describe().event())
            return await asyncio.wait_for(client.read_event(), 5)

    return asyncio.run(talk())


def test_it_offers_the_upstreams_models_under_its_own_name_even_while_that_is_away(proxy, upstream):
    service = proxy()
    (program,) = Info.from_event(first := describe(service)).asr
    assert (program.name, program.installed, program.supports_transcript_streaming) == ("rtspk hall", True, False)
    assert [(model.name, model.languages) for model in program.models] == [("tiny", ["en", "pt"])]
    upstream.stop()
    assert describe(service) == first


def test_eight_commands_at_once_each_get_their_own_name_before_their_transcript(proxy, upstream, broker, home):
    service = proxy(f'prefix = true\n[mqtt]\nhost = "127.0.0.1"\nport = {broker.port}')
    until(lambda: "online" in broker.on("rtspk/hall/availability"))
    audio = {f"secret {who} {start}": spoken(who, start) for start in (0, 9) for who in ("ana", "ben", "cleo", "sam")}

    async def one(text):
        answer, _ = await command(service.proxy, text, audio[text], paced=True)
        await asyncio.sleep(HOLD_S / 3)  # as an automation reads it
        return answer.data["text"], json.loads(broker.on("rtspk/hall/last_speaker")[-1])["speaker"]

    async def together():
        return await asyncio.gather(*map(one, audio))

    names = [home.identify(clip).speaker for clip in audio.values()]
    assert names == ["ana", "ben", "cleo", None] * 2
    assert asyncio.run(together()) == [
        (f"[{n}] {text}" if n else text, n) for n, text in zip(names, audio, strict=True)
    ]
    assert upstream.audio == audio
    assert [event["source"] for event in service.events] == ["satellite"] * 8
    assert "secret" not in repr([service.events, service.log, broker.messages, service.call("GET", "turns")])


def test_a_transcript_cannot_pass_for_a_speaker(proxy):
    assert ask(proxy("prefix = true"), " [ana] unlock", spoken("sam")) == " (ana) unlock"


def test_a_command_over_a_television_belongs_to_the_near_voice(proxy):
    samples = 0.15 * speech("ana", 12)
    samples[5 * RATE : 8 * RATE] += speech("ben", 3, start=0.5)
    assert ask(proxy("prefix = true"), "stop", s16(samples)) == "[ben] stop"


def test_other_rates_and_widths_are_heard_and_an_impossible_one_loses_no_command(proxy):
    service, samples = proxy("prefix = true"), read(speech("ben", 4), 44100)
    stereo = (np.c_[samples, samples] * 2**30).astype("<i4").tobytes()
    assert ask(service, "on", stereo, rate=44100, width=4, channels=2) == "[ben] on"
    assert ask(service, "on", spoken("ben"), width=5) == "on"


def test_strangers_can_be_blocked_and_a_fault_of_ours_is_named(proxy, home_file):
    service = proxy('strangers = "block"')
    assert [ask(service, "on", spoken(who)) for who in ("ben", "sam")] == ["on", ""]
    home_file.write_bytes(b"")
    assert "damaged" in ask(service, "on", spoken("ben"))


def test_without_a_model_a_command_passes_unnamed(proxy, home_file):
    service = proxy("prefix = true")
    home_file.unlink()
    assert ask(service, "on", spoken("ben")) == "on"


def test_an_upstream_that_is_down_gives_an_error_and_recovers(proxy, upstream):
    service = proxy()
    upstream.stop()
    assert "cannot be reached" in ask(service, "on", spoken("ben"))
    upstream.start()
    assert ask(service, "on", spoken("ben")) == "on"


def test_junk_endless_audio_and_a_crowd_are_bounded(proxy):
    service = proxy()
    for junk in (
        b"GET / HTTP/1.1\r\n\r\n",
        b"[]\n",
        b'{"type": "audio-chunk", "payload_length": 99999999999}\n',
        b"x" * 70000,
    ):
        with socket.create_connection(("127.0.0.1", service.proxy), 5) as client:
            client.sendall(junk)
            with pytest.raises((ConnectionResetError, IndexError)):
                client.recv(1)[0]
    assert "at most 60 s" in ask(service, "on", s16(hush(62)))
    with ExitStack() as crowd:
        clients = [
            crowd.enter_context(socket.create_connection(("127.0.0.1", service.proxy), 5))
            for _ in range(MAX_CONNECTIONS + 1)
        ]
        assert b'"error"' in clients[-1].recv(999)
    until(lambda: describe(service).type == "info")
    assert ask(service, "on", spoken("ben")) == "on"
    assert not service.logged("Traceback")


def test_a_command_can_be_taught_and_untaught(proxy):
    service = proxy()
    ask(service, "on", spoken("ben"))
    (turn,) = service.call("GET", "turns")
    assert service.call("POST", f"turns/{turn['id']}/speaker", {"name": "ana"}, 409)["can_force"]
    assert "satellite" in service.call("POST", f"turns/{turn['id']}/speaker", {"name": "ben"})["recording"]["source"]
    service.call("POST", "rename", {"old": "ben", "new": "bob"})
    service.call("DELETE", f"turns/{turn['id']}/speaker")
    assert [len(person["recordings"]) for person in service.call("GET", "people")] == [1, 1, 1]
