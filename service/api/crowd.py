"""When descriptors or memory run short, the client that has been silent longest gives way."""

import resource
from collections import OrderedDict
from functools import cache
from typing import Protocol

from service.settings import load_settings

_MOST_CONNECTIONS = 4096
_DESCRIPTORS_PER_CONNECTION = 3  # an upload also has a file and a folder open
_OWN_DESCRIPTORS = 150
_HELD_BY_ONE = 2 << 20  # the rest of a body is on the disk
_HELD_BY_ALL = 128 << 20


class Client(Protocol):
    def is_being_answered(self) -> bool: ...

    def give_way(self) -> None: ...


class Crowd:
    def __init__(self, descriptors: int, client_timeout: float) -> None:
        self.client_timeout = client_timeout
        self._most = max((descriptors - _OWN_DESCRIPTORS) // _DESCRIPTORS_PER_CONNECTION, 10)
        # The bytes of each one's half-received request, in the order they were last heard from.
        self._held: OrderedDict[Client, int] = OrderedDict()
        self._total = 0

    @staticmethod
    @cache
    def of_this_process() -> Crowd:
        wanted = _MOST_CONNECTIONS * _DESCRIPTORS_PER_CONNECTION + _OWN_DESCRIPTORS
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        descriptors = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        if 0 < soft < descriptors:
            try:
                resource.setrlimit(resource.RLIMIT_NOFILE, (descriptors, hard))
            except ValueError, OSError:
                descriptors = soft
        return Crowd(descriptors, load_settings().client_timeout)

    def heard(self, client: Client, more_held: int = 0) -> None:
        """With no more held, its request is whole, or has not begun."""
        before = self.remove(client)
        held = self._held[client] = more_held and min(before + more_held, _HELD_BY_ONE)
        self._total += held
        if len(self._held) > self._most:
            self._dismiss(next(other for other in self._held if _can_wait(other, client)))
        while self._total > _HELD_BY_ALL:
            self._dismiss(next(other for other, size in self._held.items() if size))

    def remove(self, client: Client) -> int:
        self._total -= (held := self._held.pop(client, 0))
        return held

    def _dismiss(self, client: Client) -> None:
        self.remove(client)
        client.give_way()


def _can_wait(other: Client, newcomer: Client) -> bool:
    return other is newcomer or not other.is_being_answered()
