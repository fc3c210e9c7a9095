"""The walk over what a call leads to: the facts about its objects, and the jobs they set off."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

from guardgen.jit.reading.facts import ANY, NAME, SIGNAL, UNWATCHED, Fact

Job = Callable[[], object]
Listener = Callable[[Any], object]

_Topic = tuple[int, str]


class Deduction:
    """A rule listens for the facts about its object, and is told of the earlier ones too.

    So the order in which code is read and objects are met does not matter. The tables only grow,
    and a speculation is undone by cutting them back.
    """

    def __init__(self) -> None:
        self.is_running = False
        self.is_guessing = False
        self._facts: dict[Fact, None] = {}
        self._details: dict[_Topic, list[Any]] = {}
        self._listeners: dict[_Topic, list[Listener]] = {}
        self._topics: list[_Topic] = []  # of each listener
        self._searches: list[tuple[tuple[Mapping[str, Any], ...], Listener]] = []
        self._searched = (0, 0)  # how many of those, and of the names, have met each other
        self._waiting: dict[str, list[Job]] = {}  # by signal
        self._awaited: list[str] = []
        self._done: dict[Hashable, object] = {}
        self._jobs: deque[Job] = deque()
        self._guesses: deque[Job] = deque()

    def run(self, *jobs: Job) -> None:
        """Do these, and all that they put off."""
        self._jobs += jobs
        self.is_running = True
        try:
            while queue := self._jobs or self._search() or self._guesses:
                self.is_guessing |= queue is self._guesses
                queue.popleft()()
        finally:
            self._jobs, self._guesses = deque(), deque()
            self.is_running = self.is_guessing = False

    @contextmanager
    def aside(self) -> Iterator[None]:
        """What is put off within this is never done."""
        queues, self._jobs, self._guesses = (self._jobs, self._guesses), deque(), deque()
        try:
            yield
        finally:
            self._jobs, self._guesses = queues

    def later(self, job: Job) -> None:
        """Do this before the walk ends, but not on top of the present stack."""
        self._jobs.append(job)

    def guess(self, job: Job) -> None:
        """Guard what code only might read, after all else. Hidden state is then no error."""
        self._guesses.append(job)

    def if_unwatched(self, job: Job) -> None:
        """Guess, unless a watch tells what really runs."""
        self.when(UNWATCHED, partial(self.guess, job))

    def note(self, fact: Fact) -> None:
        if fact in self._facts:
            return
        self._facts[fact] = None
        topic, detail = fact[:2], fact[2]
        self._details.setdefault(topic, []).append(detail)
        for listener in self._listeners.get(topic, ()):
            self._jobs.append(partial(listener, detail))
        if fact[1] is SIGNAL:
            self._jobs += self._waiting.get(detail, ())

    def knows(self, value: Any, kind: str, detail: Any = None) -> bool:
        return (id(value), kind, detail) in self._facts

    def on(self, value: Any, kind: str, listener: Listener) -> None:
        """Have the listener called with the detail of each such fact, before now or after."""
        topic = (id(value), kind)
        self._listeners.setdefault(topic, []).append(listener)
        self._topics.append(topic)
        for detail in self._details.get(topic, ()):
            self._jobs.append(partial(listener, detail))

    def mention(self, names: Iterable[str]) -> None:
        """Note attributes that may be looked up on anything that has escaped."""
        for name in names:
            self.note((ANY, NAME, name))
            self.signal(name)

    def on_mention(self, namespaces: Iterable[Mapping[str, Any]], listener: Listener) -> None:
        """Have the listener called with each mentioned name that one of the namespaces has."""
        self._searches.append((tuple(namespaces), listener))

    def _search(self) -> deque[Job]:
        """In batches, since there are hundreds of both names and namespaces, and few matches."""
        names = self._details.get((ANY, NAME), ())
        searches_done, names_done = self._searched
        if self._searched != (len(self._searches), len(names)):
            self._searched = (len(self._searches), len(names))
            every, new = set(names), set(names[names_done:])
            for place, (namespaces, listener) in enumerate(self._searches):
                wanted = new if place < searches_done else every
                found = {name for each in namespaces for name in each.keys() & wanted}
                self._jobs += (partial(listener, name) for name in sorted(found))
        return self._jobs

    def signal(self, name: str) -> None:
        self.note((ANY, SIGNAL, name))

    def has_signal(self, name: str) -> bool:
        return (ANY, SIGNAL, name) in self._facts

    def when(self, names: str | Collection[str], job: Job) -> None:
        """Do this if one of the names is signalled, before now or after. It may be done again."""
        for name in [names] if isinstance(names, str) else names:
            if (ANY, SIGNAL, name) in self._facts:
                return self.later(job)
            self._waiting.setdefault(name, []).append(job)
            self._awaited.append(name)

    def is_new(self, key: Hashable, keep: object = None) -> bool:
        """True the first time. `keep` is what must stay alive for the ids in the key to stand."""
        is_new = key not in self._done
        self._done.setdefault(key, keep)
        return is_new

    def mark(self) -> tuple[Any, ...]:
        tables = self._facts, self._topics, self._awaited, self._searches, self._done
        return (*map(len, tables), self._searched)

    def rewind(self, mark: tuple[Any, ...]) -> None:
        facts, topics, awaited, searches, done, self._searched = mark
        while len(self._facts) > facts:
            self._details[self._facts.popitem()[0][:2]].pop()
        while len(self._topics) > topics:
            self._listeners[self._topics.pop()].pop()
        while len(self._awaited) > awaited:
            self._waiting[self._awaited.pop()].pop()
        del self._searches[searches:]
        while len(self._done) > done:
            self._done.popitem()
