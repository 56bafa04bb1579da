"""Plans and their scheduling, with no I/O, no asyncio and no clock."""
