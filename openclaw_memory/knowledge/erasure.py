"""Works out all that must go with something that is forgotten, and erases it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from sqlite3 import Connection

from openclaw_memory import disk
from openclaw_memory.audience import matches, same_person
from openclaw_memory.config.settings import Settings, Share
from openclaw_memory.knowledge.echoes import Echoes
from openclaw_memory.knowledge.shelf import Known, Shelf
from openclaw_memory.records.base import short_id
from openclaw_memory.records.chat import AGENT_SCOPE, PERSON, ROOM
from openclaw_memory.records.events import Activity, Event, Message, Summary, decode_event
from openclaw_memory.records.facts import CONSENT_SCOPE, Claim, Fact, Mark, Note
from openclaw_memory.records.results import Forgotten
from openclaw_memory.storage import ledger
from openclaw_memory.storage.store import Store
from openclaw_memory.workspace.blocks import own_text

_LISTED, _QUOTES_SOUGHT = 20, 500
_EARLIER_EVENTS = 5000
_MAX_FILE_BYTES = 4_000_000


class Erasure:
    """One act of forgetting, in one agent. Say what goes, then `run` it. Every method blocks."""

    def __init__(self, store: Store, shelf: Shelf, settings: Settings) -> None:
        self._store, self._shelf, self._settings = store, shelf, settings
        self._ids: defaultdict[str, set[str]] = defaultdict(set)
        self._said: list[Message | Claim | Note] = []
        self._searched: set[str] = set()
        self.remaining: list[str] = []

    def add(self, events: Iterable[Event]) -> None:
        for event in events:
            if event.id not in self._ids[event.scope]:
                self._ids[event.scope].add(event.id)
                if isinstance(event, Message | Claim | Note):
                    self._said.append(event)

    def add_unseen(self, scope: str, id: str) -> None:
        """Refuse a message that has not arrived yet."""
        self._ids[scope].add(id)

    def add_fact(self, fact: Fact) -> None:
        """The fact, its other revisions, and the messages in which it was said."""
        known = self._shelf.of(fact.scope)
        events = self._shelf.events(self._shelf.circle(fact.scope))
        revisions = _revisions(known, fact, [e for e in events if isinstance(e, Claim)])
        claims = {id for revision in revisions for id in revision.claims}
        evidence = {id for revision in revisions for id in revision.evidence}
        with self._store.database.read() as db:
            self.add(ledger.by_id(db, claims | evidence).values())
        self.add(e for e in events if isinstance(e, Mark) and claims.issuperset(e.targets))

    def add_echoes_of(self, other: "Erasure") -> None:
        """For an agent that inherits facts from the one in which they are forgotten."""
        owners = self._store.layout.owner_scopes
        self._said += (event for event in other._said if event.scope in owners)

    def run(self, now: datetime, *, dry_run: bool, visible: Sequence[str] | None) -> Forgotten:
        """Erase, and report what stays in the scopes that are `visible` (None: in any)."""
        sources = [e for e in self._said if not isinstance(e, Message) or e.role == "user"]
        self._take_in(sources)
        with self._store.database.read() as db:
            echoes = Echoes((event.text for event in sources), self._stated(db))
            quotes = self._trace(db, echoes, sources) if echoes else []
            before = {scope: self._shelf.of(scope) for scope in self._ids}
        removed: list[Event] = []
        # Echoes go first. After a crash halfway, the source is still there to be forgotten again.
        origins = {event.scope for event in sources}
        for scope in sorted(self._ids, key=origins.__contains__):
            if ids := self._ids[scope]:
                removed += self._store.erase(scope, ids, now, dry_run=dry_run)
        if not dry_run:
            self._store.flush()
        gone = {event.id for event in removed}
        stays = [m for m in quotes if m.id not in gone and (visible is None or m.scope in visible)]
        self.remaining += map(_quoted_by, stays[:_LISTED])
        if echoes:
            scopes = self._searched if visible is None else self._searched & set(visible)
            self.remaining += self._in_files(echoes, scopes, operator=visible is None)
        if (drive := self._store.layout.archive_drive) and removed and not drive.is_dir():
            self.remaining.append("the archive folder: it is away, and is cleaned when it is back")
        return Forgotten(erased=_count(removed, before.values()), remaining=self.remaining)

    def _stated(self, db: Connection) -> list[str]:
        """The facts that are going, or were found in the messages that are."""
        query = "SELECT id FROM citations WHERE cited = ?"
        derived = (id for event in self._said for (id,) in db.execute(query, (event.id,)))
        events = (*self._said, *ledger.by_id(db, derived).values())
        return [event.text for event in events if isinstance(event, Claim)]

    def _take_in(self, sources: Sequence[Event]) -> None:
        """A replica may not yet serve every scope that these could have reached."""
        store, origins = self._store, {event.scope for event in sources}
        if not store.journal.shared or AGENT_SCOPE in origins or self._shares(origins):
            store.follower.catch_up()
            return
        people = self._people(sources)
        scopes = {*self._ids, *(PERSON + who for who in people)}
        scopes.update(*map(self._shelf.circle, origins), *map(store.journal.scopes_of, people))
        store.follower.catch_up(scopes | {AGENT_SCOPE})

    def _people(self, sources: Sequence[Event]) -> frozenset[str]:
        senders = {sender for event in sources if (sender := getattr(event, "sender", None))}
        return frozenset().union(*(same_person(who, self._settings) for who in senders))

    def _shares(self, origins: set[str]) -> list[Share]:
        rooms = [origin.removeprefix(ROOM) for origin in origins if origin.startswith(ROOM)]
        return [s for s in self._settings.share if any(matches(r, s.rooms) for r in rooms)]

    def _trace(self, db: Connection, echoes: Echoes, sources: Sequence[Event]) -> list[Message]:
        """Add the echoes of `sources`, and return the messages in which people repeat them."""
        quotes: list[Message] = []
        since = min(event.at for event in sources)
        for scope, people in self._reach(db, sources).items():
            self._searched.add(scope)
            for event in _texts(db, scope, since, self._ids.get(scope, set())):
                sender = getattr(event, "sender", None)
                if (people is not None and sender not in people) or not echoes.touches(event.text):
                    continue
                if isinstance(event, Message) and event.role == "user":
                    if len(quotes) < _QUOTES_SOUGHT and echoes.quoted_in(event.text):
                        quotes.append(event)
                elif event.at >= since and _is_echo(db, echoes, event):
                    self._ids[scope].add(event.id)
        return quotes

    def _reach(self, db: Connection, sources: Sequence[Event]) -> dict[str, frozenset[str] | None]:
        """The scopes where the bot could have repeated these, and to whom (None: anyone)."""
        origins, people = {event.scope for event in sources}, self._people(sources)
        spoken_in = (
            scope
            for who in people
            for (scope,) in db.execute("SELECT scope FROM speakers WHERE sender = ?", (who,))
        )
        reach: dict[str, frozenset[str] | None] = dict.fromkeys(spoken_in, people)
        whole = [AGENT_SCOPE, *(PERSON + who for who in people)]
        whole += (scope for origin in origins for scope in self._shelf.circle(origin))
        if (shares := self._shares(origins)) or AGENT_SCOPE in origins:
            whole += (
                scope
                for scope in ledger.scopes(db)
                if AGENT_SCOPE in origins
                or any(matches(scope.partition(":")[2], share.with_) for share in shares)
            )
        return reach | dict.fromkeys(scope for scope in whole if scope != CONSENT_SCOPE)

    def _in_files(self, echoes: Echoes, scopes: set[str], *, operator: bool) -> Iterator[str]:
        layout = self._store.layout
        folders = {f for s in scopes for f in (layout.markdown(s) / "memory", layout.archive(s))}
        tops = {layout.markdown(scope) for scope in scopes}
        if operator or scopes & layout.owner_scopes:
            tops.add(layout.workspace)
            folders.add(layout.workspace / "memory")
        paths = {path for folder in (*folders, *layout.shared) for path in folder.rglob("*.md")}
        for path in sorted(paths.union(*(top.glob("*.md") for top in tops))):
            if path.is_file() and echoes.quoted_in(own_text(disk.read_text(path, _MAX_FILE_BYTES))):
                yield f"{_shown(path, layout.root)}: written by hand, so it was left alone"
        for path in (path for top in tops for path in top.glob("MEMORY.md.*.bak")):
            if echoes.quoted_in(disk.read_text(path, _MAX_FILE_BYTES)):
                yield f"{_shown(path, layout.root)}: a backup, so it was left alone"


def _revisions(known: Known, fact: Fact, claims: Sequence[Claim]) -> list[Fact]:
    """The fact, and all that are joined to it by an edit or a merge."""
    links = [(claim.id, claim.replaces) for claim in claims if claim.replaces]
    for old in known.facts.values():
        later = known.facts.get(old.superseded_by or "")
        if later and old.reason == "merged":
            links.append((old.id, later.id))
    joined = defaultdict(list)
    for one, other in ((known.fact(a), known.fact(b)) for a, b in links):
        if one and other:
            joined[one.id].append(other)
            joined[other.id].append(one)
    found, waiting = {}, [fact]
    while waiting:
        if (revision := waiting.pop()).id not in found:
            found[revision.id] = revision
            waiting += joined[revision.id]
    return list(found.values())


def _texts(
    db: Connection, scope: str, since: datetime, skipped: set[str]
) -> Iterator[Message | Summary | Activity | Claim | Note]:
    """All that was said from `since` on, and what was said shortly before."""
    query = "SELECT id, body FROM events WHERE scope = ? AND (at >= ? OR seq > ?)"
    recent = ledger.cursor(db, scope) - _EARLIER_EVENTS
    for id, body in db.execute(query, (scope, since.timestamp(), recent)):
        if id not in skipped:
            event = decode_event(body)
            if isinstance(event, Message | Summary | Activity | Claim | Note):
                yield event


def _is_echo(
    db: Connection, echoes: Echoes, event: Message | Summary | Activity | Claim | Note
) -> bool:
    if isinstance(event, Claim | Note) and event.by in ("rules", "command", "hand", "operator"):
        return False  # A person said it again, which is theirs to forget.
    if not isinstance(event, Message) or event.role == "tool":
        return echoes.quoted_in(event.text)
    question = ledger.by_id(db, [event.reply_to or ""]).get(event.reply_to or "")
    return echoes.echoed_in(event.text, question.text if isinstance(question, Message) else "")


def _count(removed: Sequence[Event], books: Iterable[Known]) -> dict[str, int]:
    gone = {event.id: event for event in removed}
    kinds = Counter(
        str(event.__struct_config__.tag)
        for event in gone.values()
        if isinstance(event, Message | Summary | Activity | Note)
    )
    facts = (fact for known in books for fact in known.facts.values())
    kinds["fact"] = len({fact.id for fact in facts if gone.keys() >= set(fact.claims)})
    return dict(+kinds)


def _quoted_by(message: Message) -> str:
    return f"message {short_id(message.id)}: {message.speaker} said it too, so it was left alone"


def _shown(path: Path, root: Path) -> Path:
    return path.relative_to(root) if path.is_relative_to(root) else Path(path.name)
