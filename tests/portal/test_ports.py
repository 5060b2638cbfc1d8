import socket

import pytest

from portal.local.processes import LOOPBACK, free_port, listening


def test_a_chosen_port_is_kept_for_the_server_that_is_to_take_it():
    port = free_port()
    assert not listening(port)
    with socket.socket() as other, pytest.raises(OSError, match="in use"):
        other.bind((LOOPBACK, port))
    with socket.create_server((LOOPBACK, port)):
        assert listening(port)
        assert free_port(port) != port
