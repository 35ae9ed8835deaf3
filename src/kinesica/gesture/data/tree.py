"""Finding one's way among numbered nodes, such as a skeleton's joints or a glTF file's nodes."""

from collections.abc import Iterable, Sequence


class Tree:
    """A subclass gives each node's `children`, and its parent, which is -1 for a root."""

    parents: Sequence[int]
    children: list[list[int]]

    def lineage(self, node: int) -> list[int]:
        """The nodes from the root down to `node`."""
        line = [node]
        while self.parents[line[-1]] >= 0:
            line.append(self.parents[line[-1]])
        return line[::-1]

    def path(self, first: int, last: int) -> list[int]:
        """The nodes from `first` down to `last`, which is `first` or descends from it."""
        line = self.lineage(last)
        return line[line.index(first) :]

    def fork(self, nodes: Iterable[int]) -> int:
        """The last node that all of `nodes` are or descend from, or -1 if there is none."""
        levels = zip(*map(self.lineage, nodes), strict=False)
        return [-1, *(level[0] for level in levels if len(set(level)) == 1)][-1]

    def subtree(self, node: int) -> list[int]:
        """`node` and all below it, depth first."""
        order, waiting = [], [node]
        while waiting:
            order.append(waiting.pop())
            waiting += self.children[order[-1]][::-1]
        return order
