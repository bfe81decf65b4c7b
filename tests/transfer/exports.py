"""Small exports in each format, as untidy as real ones."""

import json
import sqlite3
from contextlib import closing

NOON = 1772452800  # 2026-03-02T12:00:00Z
BOT = 7000


def write(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value, indent=1, ensure_ascii=False), encoding="utf-8")
    return path


def write_lines(path, values):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(value) + "\n" for value in values), encoding="utf-8")
    return path


def said(id, sender, text, **fields):
    """A Telegram message, sent `id` seconds after noon."""
    usual = {"date_unixtime": str(NOON + id), "from": f"User {sender}", "from_id": f"user{sender}"}
    return {"id": id, "type": "message", **usual, "text": text, **fields}


def telegram_chat(type, id, *messages):
    return {"name": "Chat", "type": type, "id": id, "messages": list(messages)}


def bot_chat(*messages):
    return telegram_chat("bot_chat", BOT, *messages)


def supergroup(*messages):
    return telegram_chat("private_supergroup", 1234567890, *messages)


def telegram_account():
    link = {"type": "text_link", "text": "the rota", "href": "https://example.org/rota"}
    chats = [
        bot_chat(
            said(1, BOT, "Welcome"),
            said(2, 42, ["My kayak is ", {"type": "bold", "text": "orange"}, " 🛶"]),
            said(3, BOT, "Noted, an orange kayak"),
        ),
        telegram_chat(
            "personal_chat",
            43,
            said(4, 42, "The surprise party is on Friday"),
            said(5, 43, "I hid the surprise cake in the cellar"),
        ),
        supergroup(
            {"id": 1, "type": "service", "actor": "Ana", "actor_id": "user42", "text": ""},
            said(2, 43, ["Café duty is in ", link], date_unixtime=None, date="2026-03-02T13:00:00"),
            said(3, 44, "Café beans are ordered", from_id=44, edited="1970-01-01T01:00:00"),
            said(4, 44, "", photo="photos/1.jpg"),
            said(5, 44, "I am a café astronaut", forwarded_from=None),
            said(6, 0, "Café closes early", from_id="channel1234567890"),
            said(7, 44, "When?", date_unixtime=None),
        ),
        telegram_chat("private_group", 555, said(6, 43, "Chess is on Monday")),
        telegram_chat("personal_chat", 777000, said(7, 777000, "Login code: 12345")),
    ]
    return {
        "about": "Here is the data you requested.",
        "personal_information": {"user_id": 42},
        "contacts": {"list": [{"first_name": "Ben"}]},
        "chats": {"about": "", "list": chats},
    }


def slack_export(folder):
    def message(second, text, **fields):
        return {"type": "message", "ts": f"{NOON + second}.000100", "text": text, **fields}

    people = {"U7": "Ana", "U8": "Ben", "UB": "Helper"}
    users = [
        {"id": id, "team_id": "T1", "is_bot": id == "UB", "profile": {"display_name": name}}
        for id, name in people.items()
    ]
    write(folder / "users.json", users)
    write(folder / "channels.json", [{"id": "C01", "name": "café"}])
    dms = [{"id": "D1", "members": ["U7", "UB"]}, {"id": "D2", "members": ["U7", "U8"]}]
    write(folder / "dms.json", dms)
    channel = [
        message(1, "<@U8> has joined the channel", user="U8", subtype="channel_join"),
        message(2, "<@U8> deploys &amp; rollbacks are on Tuesday", user="U7"),
        message(3, "Deploy noted", user="U8", thread_ts=f"{NOON + 2}.000100"),
        message(4, "Deploy 12 passed", subtype="bot_message", bot_id="B2", username="ci"),
    ]
    write(folder / "café" / "2026-03-02.json", channel)
    with_bot = [message(5, "My kayak is orange", user="U7"), message(6, "Nice kayak", user="UB")]
    write(folder / "D1" / "2026-03-02.json", with_bot)
    write(folder / "D2" / "2026-03-02.json", [message(7, "The surprise is ready", user="U8")])
    return folder


def posted(id, author, content, **fields):
    """A Discord message."""
    return {
        "id": str(id),
        "type": "Default",
        "timestamp": f"2026-03-02T13:00:{id % 60:02}.1234567+01:00",
        "timestampEdited": None,
        "content": content,
        "author": {"id": str(author), "name": f"user{author}", "isBot": author == BOT},
        **fields,
    }


def discord_channel(type, id, *messages):
    guild = {"id": "0" if type.startswith("Direct") else "9", "name": "Guild"}
    channel = {"id": str(id), "type": type, "categoryId": "500", "name": "general"}
    return {"guild": guild, "channel": channel, "messages": list(messages), "messageCount": 0}


def turn(id, role, text, **fields):
    """An OpenClaw event."""
    content = [{"type": "text", "text": text}]
    message = {"role": role, "content": content, "timestamp": (NOON + id) * 1000, **fields}
    return {"type": "message", "id": f"e{id}", "message": message}


def asked(id, sender, text):
    transport = {"channel": "telegram", "messageId": str(id)}
    origin = {"senderId": str(sender), "senderName": f"User {sender}", "transport": transport}
    return turn(id, "user", text, __openclaw=origin)


def openclaw_database(path, sessions):
    """`sessions` maps keys to events. An event given as bytes is stored as compressed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("CREATE TABLE session_windows (session_id, session_key, chat_type, channel)")
        db.execute("CREATE TABLE transcript_events (session_id, seq, event_json, event_zstd)")
        for id, (key, events) in enumerate(sessions.items()):
            db.execute("INSERT INTO session_windows VALUES (?, ?, NULL, NULL)", (f"s{id}", key))
            for seq, event in enumerate([{"type": "session", "version": 4}, *events]):
                columns = (None, event) if isinstance(event, bytes) else (json.dumps(event), None)
                row = (f"s{id}", seq, *columns)
                db.execute("INSERT INTO transcript_events VALUES (?, ?, ?, ?)", row)
    return path
