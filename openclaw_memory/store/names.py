"""What rooms and speakers are called, as far as one audience may know."""

from collections.abc import Iterable, Mapping
from functools import cached_property

from openclaw_memory.core.audience import Audience, Source
from openclaw_memory.core.records.chat import ROOM, chat_id_of
from openclaw_memory.store.queries import Queries


class Names:
    """For one request. It asks only when it must, so use it inside the request's snapshot."""

    def __init__(self, queries: Queries, audience: Audience, sources: Iterable[Source]) -> None:
        self._queries, self._audience, self.sources = queries, audience, list(sources)
        self._people: dict[str, Mapping[str, str]] = {}

    @cached_property
    def rooms(self) -> dict[str, str]:
        """By scope. Who has left a room knows it by the name that it had when they last spoke."""
        rooms = [source for source in self.sources if source.scope.startswith(ROOM)]
        names = self._queries.room_names([it.scope for it in rooms if it.senders is None])
        names |= self._queries.room_names(
            [it.scope for it in rooms if it.senders], known_to=self._audience.own_words
        )
        return names

    def room_words(self) -> list[str]:
        """What people may call the rooms: their names, and the ids that a mention holds."""
        ids = (it.scope.rpartition(":")[2] for it in self.sources if it.scope.startswith(ROOM))
        return [*self.rooms.values(), *ids]

    def person(self, address: str, scope: str) -> str | None:
        """Their latest display name there, or else anywhere that the audience reads."""
        if address not in self._people:
            self._people[address] = self._queries.display_names(address)
        if not (names := self._people[address]):
            return None
        readable = (it.scope for it in self.sources if it.senders is None or address in it.senders)
        return names.get(scope) or next(filter(None, map(names.get, readable)), None)

    def sources_called(self, room: str) -> list[Source]:
        """Those of the room with this `chat_id`, or else this name, under each of its ids."""
        rooms = [source.scope for source in self.sources if source.scope.startswith(ROOM)]
        chat, wanted = self._audience.chat, room_key(room)
        names = self.rooms
        if self._audience.is_room and chat.chat_name:
            names = names | {self._audience.home: chat.chat_name}
        # Ids come first, since a room can be given another's id as its name.
        found = [it for it in rooms if room in (chat_id_of(it), it.removeprefix(ROOM), it)]
        found = found or [it for it in rooms if f":{it}".endswith(f":{room.removeprefix('#')}")]
        found = found or [scope for scope, name in names.items() if room_key(name) == wanted]
        scopes = self._queries.rooms_and_earlier(found)
        return [source for source in self.sources if source.scope in scopes]


def room_key(name: str) -> str:
    """The same for `#ops` and `Ops`."""
    return " ".join(name.split()).lstrip("#＃").casefold()
