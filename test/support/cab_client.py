"""Speaks to the cab node as its page does, where a browser would cost too much."""

import asyncio
import json
import time
from contextlib import asynccontextmanager

import aiohttp


def request(link, path, body=None, **headers):
    """The status and the text. With a body it is a POST."""

    async def send():
        async with aiohttp.request(
            "GET" if body is None else "POST", link + path, json=body, headers=headers
        ) as answer:
            return answer.status, await answer.text()

    return asyncio.run(send())


@asynccontextmanager
async def connected(link, path):
    async with aiohttp.ClientSession() as session, session.ws_connect(link + path) as socket:
        yield socket


async def next_state(controls, **word):
    await controls.send_json({"do": "next", **word})
    return await controls.receive_json()


async def next_picture(pictures, **wish):
    """Its facts and its JPEG, or None if there is nothing new."""
    await pictures.send_json(wish)
    facts, _, jpeg = (await pictures.receive_bytes()).partition(b"\n")
    return (json.loads(facts), jpeg) if facts else None


def first(link, path, condition, patience=90, **word):
    """The first state of `controls`, or picture of `pictures`, that meets the condition."""

    async def wait():
        deadline, ask = time.monotonic() + patience, next_state if path == "controls" else next_picture
        async with connected(link, path) as socket:
            while not ((answer := await ask(socket, **word)) and condition(answer)):
                assert time.monotonic() < deadline, str(answer)[:2000]
            return answer

    return asyncio.run(wait())
