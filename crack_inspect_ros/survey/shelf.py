"""What is out of view waits on disk, so that memory does not grow with a flight."""

import pickle
import sqlite3
from typing import Generic, TypeVar

T = TypeVar("T")


class Shelf(Generic[T]):
    """Items by number. Those in `at_hand` may be changed in place."""

    def __init__(self) -> None:
        self.at_hand: dict[int, T] = {}
        self._store: sqlite3.Connection | None = None

    def __getitem__(self, number: int) -> T:
        """It becomes the last to be put away."""
        item = self.peek(number)
        self.at_hand.pop(number, None)
        self.at_hand[number] = item
        return item

    def peek(self, number: int) -> T:
        """To be read, not changed."""
        if number in self.at_hand:
            return self.at_hand[number]
        assert self._store
        row = self._store.execute("SELECT item FROM items WHERE number = ?", (number,))
        return pickle.loads(row.fetchone()[0])

    def put_away(self, but: int) -> None:
        for number in list(self.at_hand)[:-but]:
            if self._store is None:  # with no name, a private file that goes with the process
                self._store = sqlite3.connect("", check_same_thread=False, isolation_level=None)
                self._store.execute("CREATE TABLE items (number INTEGER PRIMARY KEY, item BLOB)")
            packed = pickle.dumps(self.at_hand[number])
            self._store.execute("REPLACE INTO items VALUES (?, ?)", (number, packed))
            del self.at_hand[number]

    def close(self) -> None:
        if self._store:
            self._store.close()
