"""The line service's outputs, each with a client that we did not write."""

import asyncio
import json
import re
import shutil
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
import zmq
import zmq.auth
from asyncua import Client, ua
from pydantic import ValidationError

from acquisition.patch import Box
from inspector.demo.preparation import write_toml
from inspector.keys import make_keys
from inspector.recipe.store import recipe_hash
from tests.line_kit import ROOT, Bench, metric, patch, tiny_recipe, two_lanes, wait_for

CONTROLLER = {"marker_distance_mm": 1e6, "heartbeat_seconds": 3600, "latch": False}
needs_mbpoll = pytest.mark.skipif(not shutil.which("mbpoll"), reason="needs mbpoll")


def mbpoll(bench, register, *values, count=1):
    """Writes the values, or else reads. None if it fails."""
    options = ["-0", "-1", "-t", "4:hex", "-p", bench.config.modbus_address.port, "-r", register]
    words = [*options, "127.0.0.1", *values] if values else [*options, "-c", count, "127.0.0.1"]
    run = subprocess.run(["mbpoll", *map(str, words)], capture_output=True, text=True, check=False)
    return None if run.returncode else [int(word, 16) for word in re.findall(r"^\[\d+\]:\s+(\w+)", run.stdout, re.M)]


def whole_line(bench):
    """Gives the line service, and a function that passes a row with or without a spot."""
    bench.start("worker")
    line = bench.serve()
    left, right = (bench.enter_context(bench.camera(name)) for name in ("left", "right"))
    bench.wait_for(lambda: "starting" not in bench.state.faults)

    def pass_row(row, spot=True):
        left.capture(patch("left", row, Box(100, 500 * row + 100, 20, 10) if spot else None))
        right.capture(patch("right", row))
        bench.wait_for(lambda: bench.state.cleared_mm == 50 * (row + 1))

    return line, pass_row


def refused(bench, reason):
    return metric(bench.config.line_metrics_address, "inspector_messages_refused_total", reason=reason)


@needs_mbpoll
def test_modbus_holds_results_until_they_are_acknowledged_even_across_a_kill(tmp_path):
    with Bench(tmp_path, controller=CONTROLLER | {"modbus": {}, "queue_results": 2}, drain_seconds=0) as bench:
        line, pass_row = whole_line(bench)
        assert mbpoll(bench, 1, count=2) == [0b100010, 1 << 11]  # no heartbeat yet
        mbpoll(bench, 100, 1)
        mbpoll(bench, 104, 7, 6, 0, 0, 0, 0, 0x412D, 0x3137)  # start the roll A-17
        wait_for(lambda: mbpoll(bench, 10, count=4) == [0, 2, 7, 0])
        pass_row(0, spot=False)
        assert mbpoll(bench, 20, count=4) == [0, 1, 2, 2]  # the web that no camera saw, up to the marker
        mbpoll(bench, 102, 0, 1)
        pass_row(1)
        pass_row(2)
        wait_for(lambda: mbpoll(bench, 1, count=5) == [0b1100100001, 0, 1, 0, 2])
        counts = [word for mm in (1e6 + 60, 1e6 + 61) for word in divmod(int(1000 * mm), 65536)]
        assert mbpoll(bench, 20, count=16) == [0, 2, 2, 1, 0, 1, 4, 2, *counts, 10, 13, 0, 1]
        mbpoll(bench, 102, 0, 3)  # not the one at the head
        mbpoll(bench, 102, 0, 2)
        assert mbpoll(bench, 20, count=2) == [0, 3]

        bench.ask("reset")  # answered once the acknowledgement is stored too
        line.kill()
        line = bench.serve()
        mbpoll(bench, 104, 7, 6)  # a controller writes its registers in every cycle
        assert (mbpoll(bench, 20, count=2), bench.ask("state").state.roll_name) == ([0, 3], "A-17")
        pass_row(3)
        pass_row(4)
        assert (mbpoll(bench, 1)[0] & 0b1000011, mbpoll(bench, 20, count=2)) == (0b1000010, [0, 4])  # overrun
        mbpoll(bench, 104, 8, 4, 99)
        wait_for(lambda: mbpoll(bench, 12, count=2) == [8, 5])  # no such job

        assert (mbpoll(bench, 5, 1), mbpoll(bench, 500)) == (None, None)
        with socket.create_connection(bench.config.modbus_address) as stranger:
            stranger.sendall(b"GET / HTTP/1.1\r\n\r\n")
            wait_for(lambda: refused(bench, "malformed") >= 3)
        beat = mbpoll(bench, 0)
        wait_for(lambda: mbpoll(bench, 0) != beat)


@needs_mbpoll
def test_modbus_admits_only_the_listed_addresses(tmp_path):
    with Bench(tmp_path, controller=CONTROLLER | {"modbus": {"allowed": ["127.0.0.2"]}}) as bench:
        bench.serve()
        assert (mbpoll(bench, 0), refused(bench, "unexpected")) == (None, 1)
        with socket.create_connection(bench.config.modbus_address, 10, ("127.0.0.2", 0)) as listed:
            listed.sendall(bytes.fromhex("0001 0000 0006 01 03 0003 0001"))
            assert listed.recv(99).hex() == "000100000005010302" + "0001"


def example(page, containing):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    return next(block for block in blocks if containing in block)


def test_the_manuals_opc_ua_client_starts_a_roll_and_gets_results(tmp_path):
    with Bench(tmp_path, controller=CONTROLLER | {"opcua": {}}, drain_seconds=0) as bench:
        _, pass_row = whole_line(bench)
        code = example("opcua.md", "asyncua").replace("127.0.0.1:7405", str(bench.config.opcua_address))
        client = bench.enter_context(subprocess.Popen([sys.executable, "-uc", code], stdout=subprocess.PIPE, text=True))
        bench.callback(client.kill)
        assert client.stdout.readline() == "[0, ''] Operational A-17\n"
        pass_row(0)
        results = sorted((client.stdout.readline().split()[1:] for _ in range(2)), key=len)
        assert (results[0][0], results[1]) == ("mark", ["mark", "spot", "1000010000", "1000011000"])
        (spot,) = (result.id for result in bench.of_type("result") if result.defect)

        async def ask():
            async with Client(f"opc.tcp://{bench.config.opcua_address}") as other:
                node = other.get_node("ns=2;s=Inspector")
                with pytest.raises(ua.UaStatusCodeError):
                    await other.get_node("ns=2;s=Ready").write_value(True)
                return await node.call_method("2:GetResult", spot), await node.call_method("2:ChangeJob", 3, False, 0)

        result, change = asyncio.run(ask())
        assert (result[:4], change) == ([spot, "mark", "defect", 1000010000], [6, "prepare job 3 first"])
        for junk, reason in (b"HELF\xff\xff\xff\x7f", "oversized"), (b"HELF\x00\x00\x00\x00", "malformed"):
            with socket.create_connection(bench.config.opcua_address) as stranger:
                stranger.sendall(junk)
                wait_for(lambda: refused(bench, reason))  # noqa: B023
        assert asyncio.run(ask())[0] == result


def test_a_zeromq_client_replays_what_it_missed_across_a_restart(tmp_path, inspector):
    with Bench(tmp_path, drain_seconds=0) as bench, zmq.Context() as context, context.socket(zmq.REQ) as client:
        line, pass_row = whole_line(bench)
        pass_row(0)
        seen = bench.events[-1]
        pass_row(1)
        line.kill()
        bench.serve()
        pass_row(2)
        client.connect(f"tcp://{bench.config.requests_address}")
        for junk in (b"{", b"x" * 5000, b'{"command": "start_roll", "name": "two\\nlines"}'):
            client.send(junk)
            assert client.recv_json()["error"] == "malformed"
        assert (refused(bench, "malformed"), refused(bench, "oversized")) == (2, 1)
        scope = {"requests": client}
        exec(example("messages.md", "replay"), scope)
        events = list(scope["missed"](seen.start, seen.sequence))
        assert [event["id"] for event in events if event["type"] == "defect"] == [2, 3]

        config = write_toml(tmp_path / "line.toml", bench.config.model_dump(mode="json", exclude_none=True))
        assert inspector("control", config, "start_roll", "name=007 ü", "at_mm=150").returncode == 0
        pass_row(3)
        assert inspector("control", config, "setup", "on=true", "at_mm=0").stderr.startswith("error: passed: ")
        assert re.match(r'roll 2 "007 ü": .* 0.05 m so far, 1 defects', inspector("rolls", config).stdout)
        assert len(json.loads(inspector("rolls", config, 1).stdout)["defects"]) == 3
        assert inspector("backup", config, tmp_path / "copy").returncode == 0
        with closing(sqlite3.connect(tmp_path / "copy")) as copy:
            assert copy.execute("SELECT count(*) FROM crops WHERE substr(png, 1, 4) = x'89504e47'").fetchone() == (4,)


def test_while_the_store_cannot_be_written_nothing_is_told_or_cleared(tmp_path):
    with Bench(tmp_path, drain_seconds=0) as bench:
        bench.start("worker")
        bench.serve()
        with bench.camera("left") as camera, closing(sqlite3.connect(bench.config.store.path)) as other:
            other.execute("BEGIN IMMEDIATE")
            camera.capture(patch("left", 0, Box(9, 9, 9, 9)))
            bench.wait_for(lambda: "store" in bench.state.faults and not camera.metric("pending_patches"))
            assert (bench.defects, bench.state.cleared_mm, bench.ask("end_roll").error) == ([], None, "store")
            other.rollback()
            bench.wait_for(lambda: bench.defects and "store" not in bench.state.faults)
    assert bench.subscriber.missed == 0


def test_a_worker_without_the_next_recipe_is_sent_it(tmp_path):
    teak = tiny_recipe(tmp_path / "teak", bytes(range(256)) * 10_000)
    with Bench(tmp_path, jobs={2: teak}, workers={"recipe_cache": tmp_path / "cache"}, drain_seconds=0) as bench:
        bench.serve()
        bench.write_config(jobs={})
        bench.start("worker")
        camera = bench.enter_context(bench.camera("left"))
        assert bench.ask("prepare_job", job=2).error is None
        bench.wait_for(lambda: bench.state.next_job_ready)
        assert (tmp_path / "cache" / recipe_hash(teak) / "model.bin").read_bytes() == (teak / "model.bin").read_bytes()
        assert bench.ask("change_job", job=2, at_mm=70).error is None
        wait_for(lambda: len(camera.orders.legs) == 2)
        camera.capture(*(patch("left", row) for row in range(3)))
        assert (bench.settled(3).patches_inspected, bench.status.patches_uninspected_by_cause) == (2, {"job_change": 1})


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"network": {"line_host": "10.0.0.1"}}, "network.keys: needed"),
        ({"network": {"camera_hosts": {"left": "0.0.0.0"}}}, "network.keys: needed"),
        ({"controller": CONTROLLER | {"opcua": {"host": "press.example"}}}, "network.keys: needed"),
        ({"controller": CONTROLLER | {"modbus": {"host": "0.0.0.0"}}}, "list who may connect"),
    ],
)
def test_nothing_listens_beyond_loopback_unguarded(settings, cause):
    with pytest.raises(ValidationError, match=cause):
        two_lanes(**settings)


def test_with_keys_only_allowed_clients_get_in(tmp_path):
    keys, made = tmp_path / "keys", make_keys(tmp_path / "keys", ["plc", "gone"], [])
    assert (make_keys(keys, ["plc"], []), {path.stat().st_mode & 0o077 for path in made}) == ([], {0})
    for path in keys.glob("allowed/gone.*"):
        path.unlink()

    def answered(address, client):
        with zmq.Context() as context, context.socket(zmq.DEALER) as dealer:
            dealer.linger = 0
            if client:
                own = keys / "clients" / client
                dealer.curve_publickey, dealer.curve_secretkey = zmq.auth.load_certificate(own / f"{client}.key_secret")
                dealer.curve_serverkey = zmq.auth.load_certificate(own / "line.key")[0]
            dealer.connect(f"tcp://{address}")
            presence = {"version": 1, "message": {"type": "presence", "recipes": [], "failures": {}}}
            dealer.send_json(presence)
            return bool(dealer.poll(600))

    async def admitted(client, password=None):
        opcua = Client(f"opc.tcp://{bench.config.opcua_address}")
        if client:
            own, opcua.application_uri = keys / "clients" / client, f"urn:print-inspector:{client}"
            await opcua.set_security_string(f"Basic256Sha256,SignAndEncrypt,{own}/{client}.der,{own}/{client}.pem")
        if password:
            opcua.set_user("controller")
            opcua.set_password(password)
        try:
            async with opcua:
                return await opcua.get_node("ns=2;s=Job").read_value() == 1
        except ua.UaError:
            return False

    with Bench(tmp_path, network={"keys": keys}, controller=CONTROLLER | {"opcua": {}}, drain_seconds=0) as bench:
        whole_line(bench)[1](0)
        assert [answered(bench.config.requests_address, client) for client in ("plc", "gone", None)] == [
            True,
            False,
            False,
        ]
        assert not answered(bench.config.reports_address, "plc")
        password = (keys / "opcua.password").read_text().strip()
        tries = ["plc"], ["gone", password], ["gone"], ["gone", "wrong"], [None], [None, password]
        assert [asyncio.run(admitted(*each)) for each in tries] == [True, True, False, False, False, False]
