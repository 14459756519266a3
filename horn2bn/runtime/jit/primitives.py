"""What kernels need of the machine, as the interpreter does it. `intrinsics` has Numba's twins."""

from typing import Any

LANES = 8
Vector = list[float]  # of LANES numbers


def unsigned(number: int) -> int:
    """Arithmetic on these wraps round, and an index of this type is never counted from the end."""
    return number & 0xFFFFFFFFFFFFFFFF


def signed(number: int) -> int:
    return number


def row(table: Any, index: int) -> Any:
    """One row of a two-dimensional array, which a memory view cannot give by itself."""
    return table.obj[index].data


def zeros() -> Vector:
    return [0.0] * LANES


def load(arena: Any, index: int, count: int) -> Vector:
    """Up to LANES cells, and then zeros."""
    return [*arena[index : index + min(count, LANES)], *[0.0] * (LANES - count)]


def spread(arena: Any, index: int) -> Vector:
    return [arena[index]] * LANES


def store(arena: Any, index: int, count: int, vector: Vector) -> None:
    for lane in range(min(count, LANES)):
        arena[index + lane] = vector[lane]


def add(x: Vector, y: Vector) -> Vector:
    return [a + b for a, b in zip(x, y, strict=True)]


def multiply_add(x: Vector, y: Vector, z: Vector) -> Vector:
    return [a * b + c for a, b, c in zip(x, y, z, strict=True)]


def share(parts: Vector, wholes: Vector) -> Vector:
    """Each part of its whole, or 0 where that is 0."""
    return [part / whole if whole else 0.0 for part, whole in zip(parts, wholes, strict=True)]


def greater(x: Vector, y: Vector) -> Vector:
    return list(map(max, x, y, strict=False))


def lesser_nonzero(x: Vector, y: Vector) -> Vector:
    return [min(a, b) or a + b for a, b in zip(x, y, strict=True)]


def total(vector: Vector) -> float:
    while (half := len(vector) // 2) > 0:
        vector = add(vector[:half], vector[half:])
    return vector[0]
