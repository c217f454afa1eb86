"""The environment variables that tell glibc how a process that works on tiles uses memory."""

ALLOCATION = {
    # With more arenas, each thread would hold on to the most memory that it ever used.
    "MALLOC_ARENA_MAX": 1,
    # Handing a tile's arrays back to the system holds Python's lock, and slows the next tile.
    "MALLOC_TRIM_THRESHOLD_": 2**26,
    "MALLOC_MMAP_THRESHOLD_": 2**25,
}
