"""A file as it was, told by what it shares with the file as it is: mostly its pixels."""

BLOCK, REACH = 4096, 256 * 1024
WHOLE_SEARCHES = 64  # for a TIFF, whose pages may be put in another order
Runs = list[tuple[bool, int, int]]
"""Each is whether it lies in the new file or in the kept bytes, and its start and end there."""


def difference(old: bytes, new: bytes) -> tuple[Runs, bytes]:
    runs: Runs = []
    kept, shift, searches = bytearray(), 0, 0
    for start in range(0, len(old), BLOCK):
        block, at = old[start : start + BLOCK], start + shift
        if not new.startswith(block, at):
            at = new.find(block, max(0, at - REACH), at + REACH)
        if at < 0 and searches < WHOLE_SEARCHES:
            at, searches = new.find(block), searches + 1
        if is_shared := at >= 0:
            shift = at - start
        else:
            at = len(kept)
            kept += block
        if runs and runs[-1][0] == is_shared and runs[-1][2] == at:
            runs[-1] = is_shared, runs[-1][1], at + len(block)
        else:
            runs.append((is_shared, at, at + len(block)))
    return runs, bytes(kept)


def rebuilt(runs: Runs, kept: bytes, new: bytes) -> bytes:
    return b"".join((new if is_shared else kept)[start:end] for is_shared, start, end in runs)
