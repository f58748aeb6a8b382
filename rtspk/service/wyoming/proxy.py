"""Passes each command to the user's own speech-to-text server, and publishes its speaker before its transcript."""

import asyncio
import ipaddress
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress
from typing import Any

from wyoming.error import Error
from wyoming.event import Event as Packet

from rtspk.errors import AudioError, RtspkError, SettingsError
from rtspk.events import Identification, as_json
from rtspk.features.vad import Hop
from rtspk.scoring.verdict import NOBODY, UNCALIBRATED
from rtspk.service.config import WyomingConfig
from rtspk.service.hub import Hub
from rtspk.service.wyoming.command import Command, layout_of
from rtspk.service.wyoming.wire import Wire, WireError, address_of

MAX_CONNECTIONS = 48
MAX_COMMAND_S = 60.0  # of audio, and likewise of waiting for it
MAX_COMMAND_BYTES = 32 << 20
IDLE_S = 15.0
CONNECT_S = 2.0  # twice this is within the 5 s that Home Assistant waits for `info`
TRANSCRIBE_S = 60.0
SCORE_S = 3.0  # after the audio has stopped; then the command goes on without a name
HOLD_S = 0.5  # for which the Last speaker sensor is one command's, after its transcript
NO_BRACKETS = str.maketrans("[]\uff3b\uff3d\u3010\u3011", "()()()")


class RefusedError(Exception):
    """What the client is told, in an `error` event."""


class Proxy:
    def __init__(self, hub: Hub, config: WyomingConfig) -> None:
        self._hub, self._config = hub, config
        self._connections = 0
        self._info: dict[str, Any] | None = None
        self._answering, self._holder, self._held_until = asyncio.Lock(), "", 0.0

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._connections += 1
        with closing(Wire(reader, writer)) as client, suppress(WireError):
            try:
                if self._connections > MAX_CONNECTIONS:
                    raise RefusedError(f"rtspk takes {MAX_CONNECTIONS} connections at once")
                while True:
                    await self._answer(client, await client.read(IDLE_S))
            except RefusedError as refusal:
                await client.write(Error(str(refusal), "rtspk").event())
                await self._hear_out(client)
            finally:
                self._connections -= 1

    async def _hear_out(self, client: Wire) -> None:
        """Home Assistant reads only once it has sent all of its audio, and a closed connection would hide the cause."""
        if self._connections <= MAX_CONNECTIONS:
            with suppress(TimeoutError):
                async with asyncio.timeout(IDLE_S):
                    while True:
                        await client.read(1)

    async def _answer(self, client: Wire, packet: Packet) -> None:
        if packet.type == "describe":
            await client.write(Packet("info", await self._describe()))
        elif packet.type == "ping":
            await client.write(Packet("pong", packet.data))
        elif packet.type in ("transcribe", "audio-start", "audio-chunk"):
            with self._upstream() as upstream:
                await self._transcribe(client, upstream, packet)

    def _upstream(self) -> "closing[Upstream]":
        return closing(Upstream(self._config.upstream, self._hub))

    async def _describe(self) -> dict[str, Any]:
        """The upstream's models and languages, under our name. While it is away, the last that it gave."""
        try:
            with self._upstream() as upstream:
                await upstream.send(Packet("describe"))
                programs = (await upstream.wait_for("info", CONNECT_S)).data.get("asr")
            ours = {"name": f"rtspk {self._hub.config.name}", "supports_transcript_streaming": False}
            installed = [p for p in programs or () if isinstance(p, dict) and p.get("installed")]
            if not installed:
                raise RefusedError(f"{self._config.upstream} offers no speech-to-text")
            self._info = {"asr": [program | ours for program in installed]}
        except RefusedError:
            if self._info is None:
                raise
        return self._info

    async def _transcribe(self, client: Wire, upstream: "Upstream", packet: Packet) -> None:
        command: Command | str | None = None  # a string says why it cannot be scored
        deadline, size = time.monotonic() + MAX_COMMAND_S, 0
        try:
            while True:
                await upstream.send(packet)
                if packet.type == "audio-stop":
                    break
                if packet.type in ("audio-start", "audio-chunk"):
                    command = await self._hear(command, packet)
                size += len(packet.payload or b"")
                heard_s = command.time if isinstance(command, Command) else 0
                if heard_s > MAX_COMMAND_S or time.monotonic() > deadline or size > MAX_COMMAND_BYTES:
                    raise RefusedError(f"a command lasts at most {MAX_COMMAND_S:g} s")
                await asyncio.sleep(0)  # a flood from one client must not starve the others
                packet = await client.read(IDLE_S)
            scoring = asyncio.ensure_future(self._score(command or "no audio came"))
            transcript = await upstream.wait_for("transcript", TRANSCRIBE_S)
            await self._deliver(client, transcript, *await scoring, heard_s)
        finally:
            if isinstance(command, Command):
                command.cancel()

    async def _hear(self, command: Command | str | None, packet: Packet) -> Command | str:
        try:
            if command is None:
                command = Command(await asyncio.to_thread(self._hub.model), packet.data)
            if isinstance(command, Command) and packet.payload:
                if command.layout != layout_of(packet.data):
                    raise AudioError("the audio's format changed")
                command.push(packet.payload)
        except RtspkError as error:
            return str(error)
        return command

    async def _score(self, command: Command | str) -> tuple[Identification, list[Hop], bool]:
        """With the speech, and whether a fault of ours left it unjudged."""
        if isinstance(command, Command):
            try:
                heard, hops = await asyncio.wait_for(command.finish(), SCORE_S)
                if heard.speaker and heard.speaker not in (await asyncio.to_thread(self._hub.model)).speakers:
                    heard = Identification(None, reason="the model changed")
                return heard, hops, heard.reason in (NOBODY, UNCALIBRATED)
            except TimeoutError:
                command = f"scoring took over {SCORE_S:g} s"
            except Exception as error:  # whatever it is, the command must not be lost
                command = str(error) or repr(error)
        return Identification(None, reason=command), [], True

    async def _deliver(
        self, client: Wire, transcript: Packet, heard: Identification, hops: list[Hop], faulty: bool, heard_s: float
    ) -> None:
        """One at a time, and another voice's only after a hold: the sensor cannot say which command it is for."""
        text, speaker, hub = str(transcript.data.get("text") or ""), heard.speaker, self._hub
        if self._config.prefix and text.strip():
            text = text.translate(NO_BRACKETS)
            text = f"[{speaker.translate(NO_BRACKETS)}] {text.strip()}" if speaker else text
        blocked = self._config.strangers == "block" and not speaker
        event = heard.event(round(hops[0].start, 3) if hops else 0.0, heard_s)
        async with self._answering:
            if self._holder != (speaker or ""):
                await asyncio.sleep(self._held_until - time.monotonic())
            message = hub.publish({**as_json(event), "source": "satellite"})
            await asyncio.to_thread(hub.flush, HOLD_S)
            if hops:
                hub.turns.add(message, hops)
            if blocked and faulty:
                raise RefusedError(f"rtspk blocks strangers, and could not judge this voice: {heard.reason}")
            self._holder, self._held_until = speaker or "", time.monotonic() + HOLD_S
            await client.write(Packet("transcript", {**transcript.data, "text": "" if blocked else text}))


class Upstream:
    """One connection to the user's speech-to-text server, opened when it is first needed."""

    def __init__(self, uri: str, hub: Hub) -> None:
        self._uri, self._status = uri, hub.status
        self._wire: Wire | None = None

    async def send(self, packet: Packet) -> None:
        try:
            self._wire = self._wire or await Wire.to(self._uri, CONNECT_S)
            await self._wire.write(packet)
        except WireError as error:
            raise self._failed(str(error)) from None

    async def wait_for(self, kind: str, timeout_s: float) -> Packet:
        assert self._wire
        try:
            async with asyncio.timeout(timeout_s):
                while (packet := await self._wire.read(2 * timeout_s)).type != kind:
                    if packet.type == "error":
                        raise RefusedError(f"the speech-to-text server failed: {packet.data.get('text')}")
        except (WireError, TimeoutError) as error:
            raise self._failed(str(error) or f"gave no {kind} in {timeout_s:g} s") from None
        self._status.set("speech-to-text", f"{self._uri} answers")
        return packet

    def close(self) -> None:
        if self._wire:
            self._wire.close()

    def _failed(self, problem: str) -> RefusedError:
        self._status.set("speech-to-text", f"{self._uri} {problem}", well=False)
        return RefusedError(f"the speech-to-text server at {self._uri} {problem}")


@asynccontextmanager
async def proxying(hub: Hub, config: WyomingConfig) -> AsyncIterator[None]:
    try:
        server = await asyncio.start_server(Proxy(hub, config).serve, *address_of(config.uri))
    except OSError as error:
        raise SettingsError(f"'wyoming.uri': cannot listen on {config.uri}: {error.strerror}") from None
    hub.status.set("wyoming", f"listening on {config.uri}")
    host, port = server.sockets[0].getsockname()[:2]
    async with AsyncExitStack() as stack:
        stack.callback(server.close)
        if not ipaddress.ip_address(host).is_loopback:
            from rtspk.service.wyoming.announce import announce

            stack.callback(asyncio.ensure_future(announce(hub, host, port)).cancel)
        yield
