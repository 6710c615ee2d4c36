"""Keeping a server to the interface of its address.

TensorFlow listens on every interface, whatever the address, and runs any graph for whoever connects. It has no setting
for that, so its socket is bound to the interface afterwards.
"""

import contextlib
import os
import socket
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.reference.estimator.distribution.interfaces import (
    LOOPBACK,
    interface_towards,
    interface_with,
    parse_ip,
    resolve,
)


class CannotConfineError(Exception):
    """A server has to listen on every interface. The message says why, as a clause."""


def interface_for(host: str, cluster_hosts: Sequence[str]) -> str:
    """Return the one interface on which the server of `host` needs to listen.

    Raises:
        CannotConfineError: There is no such interface, or this system cannot bind a socket to it.
    """
    if sys.platform != "linux":
        raise CannotConfineError("only Linux can bind a listening socket to one")
    interface = LOOPBACK if _means_loopback(host) else _interface_for_peers(host, cluster_hosts)
    with socket.socket() as trial:
        _bind(trial, interface)
    return interface


def is_all_on_loopback(hosts: Sequence[str]) -> bool:
    """Return whether each of `hosts` is known, and is this host's loopback."""
    for host in hosts:
        addresses = resolve(host)
        if not addresses or not all(address.is_loopback for address in addresses):
            return False
    return True


def confine(port: int, interface: str) -> None:
    """Bind this process's listening sockets on `port` to `interface`, and cut off whoever came in by another.

    Raises:
        CannotConfineError: It has no such socket.
    """
    is_listening = False
    for listener in _sockets_on(port):
        if listener.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN):
            is_listening = True
            _bind(listener, interface)
            _drop_waiting_connections(listener)
    if not is_listening:
        raise CannotConfineError(f"this process has no TCP socket on port {port}")

    for connection in _sockets_on(port):
        if connection.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN):
            continue
        if interface_with(parse_ip(connection.getsockname()[0])) != interface:
            with contextlib.suppress(OSError):  # The other end may have gone already.
                connection.shutdown(socket.SHUT_RDWR)


def _means_loopback(host: str) -> bool:
    """Return whether `host` is loopback wherever it is looked up. Debian has a host's own name as 127.0.1.1."""
    try:
        return parse_ip(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _interface_for_peers(host: str, cluster_hosts: Sequence[str]) -> str:
    """Return the interface that has the addresses of `host`, if all the other tasks come in by it."""
    interfaces = {interface_with(address) for address in resolve(host)}
    if len(interfaces) > 1:
        raise CannotConfineError(f"the addresses of {host} are not all on one")
    interface = next(iter(interfaces), None)
    if interface is None:
        raise CannotConfineError(f"none has the address of {host}")

    for peer in dict.fromkeys(cluster_hosts):
        addresses = resolve(peer)
        is_on_this_host = any(map(interface_with, addresses))
        if is_on_this_host:  # Linux has such a connection arrive by the interface of the address that it is made to.
            continue
        routes = set(map(interface_towards, addresses)) - {None}
        if interface == LOOPBACK or routes - {interface}:
            raise CannotConfineError(f"{host} is on {interface}, and {peer} is reached by another")
    return interface


def _bind(listener: socket.socket, interface: str) -> None:
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, interface.encode())
    except OSError as error:  # Before Linux 5.7, it takes CAP_NET_RAW.
        raise CannotConfineError(f"this system cannot bind a socket to {interface} ({error.strerror})") from None


def _drop_waiting_connections(listener: socket.socket) -> None:
    """Close the connections that the server has yet to accept. A task of the cluster connects again by itself."""
    with contextlib.suppress(BlockingIOError):
        while True:
            listener.accept()[0].close()


def _sockets_on(port: int) -> Iterator[socket.socket]:
    """Yield a duplicate of each TCP socket that this process has on `port`. Each is closed before the next."""
    for entry in list(Path("/proc/self/fd").iterdir()):
        try:
            if not str(entry.readlink()).startswith("socket:"):
                continue
            descriptor = os.dup(int(entry.name))
        except OSError:  # It has been closed since.
            continue
        # Said to be non-blocking, the socket is left as it is. Else Python would give it any default timeout.
        with socket.socket(type=socket.SOCK_STREAM | socket.SOCK_NONBLOCK, fileno=descriptor) as duplicate:
            is_tcp = duplicate.getsockopt(socket.SOL_SOCKET, socket.SO_PROTOCOL) == socket.IPPROTO_TCP
            if is_tcp and duplicate.family in (socket.AF_INET, socket.AF_INET6) and duplicate.getsockname()[1] == port:
                yield duplicate
