import pytest
from prometheus_client import CollectorRegistry

from acquisition.errors import InputError
from acquisition.metrics import serve_metrics
from acquisition.stream.channel import MAX_FRAME_BYTES, Network
from acquisition.stream.messages import Credit
from tests.line_kit import two_lanes, wait_for

HELLO = Credit(patches=1)


@pytest.fixture
def address():
    return two_lanes().on_free_ports().reports_address


def greet(caller, listener):
    def step():
        caller.mend()
        caller.send(HELLO)
        listener.socket.poll(20)

    return wait_for(lambda: list(listener.receive()), step)[0].peer


def test_bad_messages_are_counted_logged_once_and_stop_nothing(address, caplog):
    registry = CollectorRegistry()
    with Network(registry) as network:
        listener, caller = network.listen(address, "tests"), network.connect(address)
        greet(caller, listener)
        for _ in range(20):
            caller.socket.send(b'{"version": 1, "two\\nlines": 0}')
        caller.socket.send(b'{"version": 2}')
        caller.send(Credit(patches=2))
        wait_for(lambda: any(received.message.patches == 2 for received in listener.receive()))
    for reason, count in (("malformed", 20), ("version", 1)):
        assert registry.get_sample_value("inspector_messages_refused_total", {"reason": reason}) == count
    (line,) = caplog.messages
    assert "two lines: unknown key" in line


def test_a_connection_comes_back_after_a_frame_that_zeromq_refuses(address):
    registry = CollectorRegistry()
    with Network(registry) as network:
        listener, caller = network.listen(address, "tests"), network.connect(address)
        first = greet(caller, listener)
        listener.socket.send_multipart([first, bytes(MAX_FRAME_BYTES + 1)])
        wait_for(lambda: greet(caller, listener) != first)
        wait_for(lambda: list(listener.receive()) == [] and not listener.send(HELLO, peer=first))
    assert registry.get_sample_value("inspector_disconnects_total") >= 1


def test_a_port_in_use_is_one_line(address):
    complaint = rf"^cannot listen on {address} for \w+: Address already in use; .*config$"
    with Network(CollectorRegistry()) as network:
        network.listen(address, "tests")
        with pytest.raises(InputError, match=complaint):
            network.listen(address, "reports")
        with pytest.raises(InputError, match=complaint), serve_metrics(address):
            pass
