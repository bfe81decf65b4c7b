"""Words that come up in any chat, and so say nothing of what one is about."""

from openclaw_memory.language.analysis import terms_of_chunk, words

EVERYDAY = frozenset(
    term
    for word in """
        able actually afternoon ago almost already always amazing anyone anyway around ask away
        awesome back bad best better big bit bring bye call check come cool course day decide
        definitely different easy end enjoy enough especially evening every everyone everything
        excited feel find fine finish first fun get give glad go gonna good got great guess haha
        happen happy hard hear hello help hey hope idea important keep kind know last late later
        leave left let life like little live lol long look lot love make many maybe mean minute
        moment month morning need never new next nice night nothing now often okay old one part
        people please pretty probably put question quick ready recently remember right say see
        seem send
        share show someone sometimes soon sorry sound start stay still stuff super sure take talk
        tell thank thing think thought three time today together tomorrow tonight totally try two
        use usually wait want way week well whole wow yeah year yes yesterday
        across along behind beside inside near outside past toward without
        couple experience fan fantastic favorite favourite interesting mind option photo picture
        place plan since top wonderful world
        monday tuesday wednesday thursday friday saturday sunday
    """.split()  # noqa: SIM905
    for term in terms_of_chunk(word)
)
"""English only. In any language, a scope's own history shows which words are common there."""

SPEAKER = frozenset(words("I ich je j yo eu io ik jag jeg ja я"))
LISTENER = frozenset(words("you du tu vous usted você jij je ty ты вы ти"))
"""The subject pronouns, by which what someone said of themself is said back to them."""
