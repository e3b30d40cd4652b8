"""What is remembered of every episode that a script has run, recorded or not."""

from bisect import bisect_left

from .messages import Finished


class History(list[Finished]):
    def __init__(self) -> None:
        self.printed = [""]
        """What the script printed before its first episode, and then during each."""
        self.indices: dict[bool, list[int]] = {False: [], True: []}
        """Where the iterations stand, and where the samples do."""

    def add(self, finished: Finished, printed: str) -> None:
        self.indices[finished.is_sample].append(len(self))
        self.printed.append(printed)
        self.append(finished)

    def forget_from(self, index: int) -> None:
        del self[index:], self.printed[index + 1 :]
        for indices in self.indices.values():
            del indices[bisect_left(indices, index) :]

    def before(self, index: int, is_sample: bool) -> int:
        """How many iterations or samples come before an episode."""
        return bisect_left(self.indices[is_sample], index)

    def number(self, index: int) -> int:
        return self.before(index, self[index].is_sample) + 1

    def name(self, index: int) -> str:
        return f"{'sample' if self[index].is_sample else 'iteration'} {self.number(index)}"
