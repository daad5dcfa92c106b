"""Well-formed ETMv4 and ETE packets in any order, which damage to single bytes seldom gives."""

from random import Random

from .packets import (DISCARD, EXCEPTION_RETURN, OVERFLOW, SYNC, TRACE_ON, context, long_address,
                      number)


def _packet(random: Random, base: int) -> bytes:
    address = base + 4 * random.randrange(40)
    count = number(random.choice([0, 1, 1, 1, 2, 3, 5, 30, 2**32 - 1]))
    where = context(random.randrange(4), 7, random.random() < 0.5)
    return random.choice(random.choice([
        [b"\xf7", b"\xf6", b"\xdb", b"\xd5", b"\xc1", b"\xd4"],  # atoms
        [b"\x90", b"\x92", b"\x95\x04", b"\x96\x05", b"\x9d" + long_address(address, 8)],
        [b"\x80", b"\x81" + where, b"\x85" + long_address(address, 8) + where],
        [b"\x06\x05", b"\x06\x5c", b"\x06\x01", b"\x06\x31", EXCEPTION_RETURN],
        [b"\x2d" + count, b"\x0e" + count + count, b"\x0c\x21", b"\x0d\xf0", b"\x15"],  # commits
        [b"\x2e" + count, b"\x2f" + count, bytes([0x30 + random.randrange(16)])],  # corrections
        [b"\xa0" + count, b"\xa5\x08" + count, b"\xac" + count, b"\xaf"],  # Q
        [b"\xb0", b"\xb4\x03", b"\xb5\x03", b"\xb8" + long_address(address, 8), b"\x0a", b"\x0b"],
        [b"\x02\x11", b"\x03\x11\x02", b"\x70", b"\x71", b"\x88", b"\x05", TRACE_ON],
        [b"\xf7", b"\xf6", b"\x90", b"\x01\x00", SYNC, DISCARD, OVERFLOW]]))


def jumble(random: Random, base: int, sync_points: int) -> bytes:
    """Its addresses are near @base."""
    pieces = []
    for _ in range(sync_points):
        depth = b"\x01\x04" + number(random.randrange(5))
        pieces += [SYNC, random.choice([b"\x01\x00", b"\x01\x00", b"\x01\x01\x40", depth])]
        if random.random() < 0.8:
            pieces += [b"\x85", long_address(base, 8), context(0, 7, random.random() < 0.5)]
        pieces += [_packet(random, base) for _ in range(random.randrange(12))]
    return b"".join(pieces)
