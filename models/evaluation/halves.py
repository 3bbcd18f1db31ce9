"""Two fixed halves of any data: designs are chosen on the even one, and tested on the odd."""

from zlib import crc32


def is_even(name: str) -> bool:
    """By its number if it is one, and otherwise by a checksum.

    >>> [is_even(name) for name in ("108", "109", "Ada", "Grace")]
    [True, False, True, False]
    """
    return name[-1] in "02468" if name.isdigit() else crc32(name.encode()) % 2 == 0
