"""Seeded property tests of the tunnel's framing, stream parsing and archives."""

import asyncio
import contextlib
import json
import random
import socket

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cohortlab.agents.base import JsonLines
from cohortlab.environments.builder import Builder
from cohortlab.errors import InfraError
from cohortlab.files import File, pack, under, unpack
from cohortlab.gateway.meter import Meter
from cohortlab.gateway.redaction import Secrets
from cohortlab.gateway.wires import wire_for
from cohortlab.gateway.wires.base import Turn
from cohortlab.lab.folder import LabFolder
from cohortlab.lab.models import Limits
from cohortlab.sandbox import channel, snapshot
from cohortlab.sandbox.container import trial_container

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)
cuts = st.lists(st.integers(1, 40), min_size=1)
names = st.text(st.characters(exclude_characters="/\0", exclude_categories=["Cs"]), min_size=1, max_size=60)
trees = st.dictionaries(
    names.map("f{}".format), st.builds(File, st.binary(), st.booleans(), st.just(False)), max_size=5
)


def sliced(data, sizes):
    position = 0
    while position < len(data):
        for size in sizes:
            if chunk := data[position : position + size]:
                yield chunk
            position += size


def receive(data, sizes):
    """What one stream reads, when the engine delivers these bytes in blocks of these sizes."""

    async def main():
        ours, theirs = socket.socketpair()
        with theirs:
            _, writer = await asyncio.open_connection(sock=ours)
            reader = asyncio.StreamReader()
            with contextlib.closing(channel.Channel(reader, writer, lambda port, stream: None)) as link:
                stream, got = link.open(do="run"), b""
                for block in sliced(data, sizes):
                    reader.feed_data(channel.ENGINE_HEADER.pack(1, len(block)) + block)
                reader.feed_eof()
                while payload := (await stream.read())[1]:
                    got += payload
                return got, await stream.wait()

    return asyncio.run(main())


def frame(number, kind, payload):
    return channel.HEADER.pack(number, kind, len(payload)) + payload


@seeded
@given(st.lists(st.tuples(st.sampled_from([1, 3]), st.binary(min_size=1))), cuts)
def test_frames_survive_any_slicing_and_stay_in_their_stream(parts, sizes):
    data = b"".join(frame(number, channel.DATA, payload) for number, payload in parts)
    own = b"".join(payload for number, payload in parts if number == 1)
    assert receive(data + frame(1, channel.CLOSE, b'{"exit_code": 3}'), sizes) == (own, {"exit_code": 3})


@seeded
@given(st.lists(st.binary() | st.builds(frame, st.integers(0, 3), st.integers(0, 8), st.binary(max_size=8))), cuts)
def test_garbage_from_a_relay_is_a_lost_container_and_nothing_else(parts, sizes):
    with pytest.raises(InfraError, match="container"):
        receive(b"".join(parts), sizes)


@seeded
@given(
    st.sampled_from(["/v1/messages", "/v1/chat/completions", "/v1/responses", "/v1beta/models/m:generateContent"]),
    st.text(),
    st.sampled_from([b"\n", b"\r\n"]),
    cuts,
)
def test_a_stream_is_metered_alike_and_passed_on_whole_however_it_is_sliced(path, text, newline, sizes):
    wire = wire_for(path)
    data = b"".join(wire.events(Turn("1", "m", text, 123, 45))).replace(b"\n", newline)
    meter = Meter(wire)
    assert b"".join(map(meter.feed, sliced(data, sizes))) + meter.end() == data
    assert meter.reading.finished and {123, 45} <= {
        count for count in meter.reading.usage.values() if isinstance(count, int)
    }


@seeded
@given(st.lists(st.dictionaries(st.text(), st.text(), min_size=1)), cuts)
def test_an_agents_events_survive_any_slicing(events, sizes):
    got = []
    lines = JsonLines(got.append)
    for chunk in sliced("".join(f"{json.dumps(each, ensure_ascii=False)}\nnoise\n" for each in events).encode(), sizes):
        lines(chunk)
    assert got == events


@seeded
@given(st.binary(), st.binary(), cuts)
def test_a_secret_is_removed_from_a_stream_however_it_is_sliced(before, after, sizes):
    secrets, out, held = Secrets(["s3cr3t/value"]), b"", b""
    for chunk in sliced(before + b"s3cr3t/value" + after, sizes):
        ready, held = secrets.split(held + chunk)
        out += ready
    assert out + held == before + b"[key]" + after


@seeded
@given(trees)
def test_a_tree_survives_an_archive(tree):
    assert unpack(pack(tree)) == tree


@pytest.mark.slow
def test_streams_and_files_cross_a_real_relay_whole_while_one_reader_stalls(lab, engine, tmp_path):
    chance = random.Random(7)
    sizes = [0, 1, 2**16, 2**20 + 1, *(chance.randrange(3 * 2**20) for _ in range(4))]
    tree = {f"é {number}/-{'n' * 120}": File(chance.randbytes(size)) for number, size in enumerate(sizes)}

    async def main():
        own = LabFolder(lab.root)
        image = await Builder(own.cohort(None)).image(engine, own.suite("demo"))
        async with trial_container(engine, image.id, Limits()) as container:
            container.channel.open(do="run", argv=["yes"], env={}, cwd="/")  # never read

            async def echo(file):
                got = bytearray()
                await container.execute(["cat"], got.extend, got.extend, stdin=[file.data])
                return got

            assert await asyncio.gather(*map(echo, tree.values())) == [file.data for file in tree.values()]
            await container.put(under("/workspace", tree))
            await snapshot.save(container, (), (), tmp_path / "snapshot.tar")

    asyncio.run(main())
    with snapshot.opened(tmp_path / "snapshot.tar") as files:
        assert {name: File(files.open(name)[1].read()) for name in files.paths} == tree
