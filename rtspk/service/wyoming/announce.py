"""Lets Home Assistant find the proxy by zeroconf."""

import asyncio
import ipaddress

import zeroconf
from wyoming.zeroconf import HomeAssistantZeroconf

from rtspk.service.hub import Hub

RETRY_S = 10.0


async def announce(hub: Hub, host: str, port: int) -> None:
    """Keeps trying, since the service may start before the network is up."""
    address = None if ipaddress.ip_address(host).is_unspecified else host
    while True:
        try:
            announcer = HomeAssistantZeroconf(port, f"rtspk-{hub.config.name}"[:63], address)
            await announcer.register_server()
            hub.status.set("zeroconf", f"announced at {announcer.host}")
            await asyncio.Future()
        except (OSError, RuntimeError, zeroconf.Error) as error:
            hub.status.set("zeroconf", f"not announced, so add it by its address: {error!r}", well=False)
            if isinstance(error, zeroconf.Error):
                return
        await asyncio.sleep(RETRY_S)
