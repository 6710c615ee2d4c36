"""Which network interface of this Linux host has an address, and which one leads to it."""

import ctypes
import ipaddress
import socket
from typing import Final, TypeAlias

IpAddress: TypeAlias = ipaddress.IPv4Address | ipaddress.IPv6Address

LOOPBACK: Final = "lo"
_ADDRESS_BYTES: Final = {socket.AF_INET: slice(4, 8), socket.AF_INET6: slice(8, 24)}  # Of a `sockaddr`, by family.


class _InterfaceAddress(ctypes.Structure):
    """The first fields of C's `ifaddrs`. Python's own library lists the interfaces, and not their addresses."""


_InterfaceAddress._fields_ = [
    ("next", ctypes.POINTER(_InterfaceAddress)),
    ("name", ctypes.c_char_p),
    ("flags", ctypes.c_uint),
    ("address", ctypes.POINTER(ctypes.c_ushort)),
]


def parse_ip(text: str) -> IpAddress:
    """Return the address that a socket gives as `text`. An IPv6 socket writes an IPv4 one as `::ffff:10.0.0.1`."""
    address = ipaddress.ip_address(text.partition("%")[0])
    return getattr(address, "ipv4_mapped", None) or address


def resolve(host: str) -> set[IpAddress]:
    """Return the addresses of a host. There are none if its name is unknown, as that of a pod is until it starts."""
    try:
        answers = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (socket.gaierror, UnicodeError):
        return set()
    return {parse_ip(str(socket_address[0])) for *_, socket_address in answers}


def interface_with(address: IpAddress) -> str | None:
    """Return the name of the interface that has `address`, or None if no interface of this host does."""
    if address.is_loopback:
        return LOOPBACK
    libc = ctypes.CDLL(None, use_errno=True)
    first = ctypes.POINTER(_InterfaceAddress)()
    if libc.getifaddrs(ctypes.byref(first)):
        raise OSError(ctypes.get_errno(), "The network interfaces cannot be listed")
    try:
        pointer = first
        while pointer:
            entry = pointer.contents
            place = _ADDRESS_BYTES.get(entry.address[0]) if entry.address else None
            if place and ctypes.string_at(entry.address, place.stop)[place] == address.packed:
                return entry.name.decode().partition(":")[0]  # A second address may have a label, such as `eth0:1`.
            pointer = entry.next
    finally:
        libc.freeifaddrs(first)
    return None


def interface_towards(address: IpAddress) -> str | None:
    """Return the name of the interface whose address this host sends from to reach `address`, or None with no route."""
    family = socket.AF_INET if address.version == 4 else socket.AF_INET6
    try:
        with socket.socket(family, socket.SOCK_DGRAM) as probe:
            probe.connect((str(address), 1))  # This only picks a route, and sends nothing.
            source = parse_ip(probe.getsockname()[0])
    except OSError:
        return None
    return interface_with(source)
