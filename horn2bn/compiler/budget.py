"""What exact inference may cost, and what a plan will. Work is counted, never timed, so that the
same input gets the same plan on every machine."""

from math import inf
from typing import NamedTuple

PRODUCTS_PER_SECOND = 1e9
MAX_WIDTH = 60  # No machine holds a dense table over more dimensions.


class Cost(NamedTuple):
    work: float = 0.0  # products in the forward and backward passes
    memory: float = 0.0  # bytes
    width: int = 0  # variables in the widest table

    def add_concurrent(self, other: Cost) -> Cost:
        return Cost(
            self.work + other.work, self.memory + other.memory, max(self.width, other.width)
        )

    def add_sequential(self, other: Cost) -> Cost:
        """For one that runs after this has given its memory back."""
        return self.add_concurrent(other)._replace(memory=max(self.memory, other.memory))

    def __str__(self) -> str:
        if self.work == inf:
            return f"width {self.width} and a number of products that is not known in advance"
        if self == TOO_WIDE:
            return f"a width above {MAX_WIDTH}, and so over {self.work:.3g} products"
        return f"width {self.width}, {self.work:.3g} products, {format_bytes(self.memory)}"


TOO_WIDE = Cost(2.0**MAX_WIDTH, 8 * 2.0**MAX_WIDTH, MAX_WIDTH)


class Budget(NamedTuple):
    memory: float = 4 * 2.0**30  # bytes
    seconds: float = 60.0

    @property
    def work(self) -> float:
        return self.seconds * PRODUCTS_PER_SECOND

    def subtract_cost(self, cost: Cost) -> Budget:
        seconds = self.seconds - cost.work / PRODUCTS_PER_SECOND
        return Budget(max(self.memory - cost.memory, 1), max(seconds, 1 / PRODUCTS_PER_SECOND))

    def compute_load(self, cost: Cost) -> float:
        """The greater of the shares of time and of memory that a price takes. It fits up to 1."""
        return max(cost.work / self.work, cost.memory / self.memory)

    def __str__(self) -> str:
        return f"{self.seconds:g} s ({self.work:.3g} products) and {format_bytes(self.memory)}"


def format_bytes(count: float) -> str:
    for unit in ("B", "KiB", "MiB", "GiB"):
        if count < 1000:
            return f"{count:.3g} {unit}"
        count /= 1024
    return f"{count:.3g} TiB"
