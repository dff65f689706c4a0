"""The embedded server's settings. `ALTER SYSTEM` outranks them."""

import os
from pathlib import Path

MEGABYTE = 2**20
CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def machine_memory() -> int:
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    limit = CONTAINER_LIMIT.read_text().strip() if CONTAINER_LIMIT.exists() else ""
    return min(memory, int(limit)) if limit.isdigit() else memory


def configuration(memory: int) -> str:
    """The text of postgresql.conf, for a machine with this many bytes of memory."""

    def share(divisor: int, least: int, most: int) -> str:
        return f"{max(least, min(most, memory // MEGABYTE // divisor))}MB"

    settings = {
        # The only way in is a socket inside the data directory, which is private.
        "listen_addresses": "",
        "unix_socket_directories": ".",
        "unix_socket_permissions": "0700",
        "max_connections": 200,
        # The encoder shares the machine, so Postgres takes less than is usual.
        "shared_buffers": share(8, 128, 16_384),
        "effective_cache_size": share(2, 256, 1_048_576),
        "maintenance_work_mem": share(12, 64, 8_192),
        "work_mem": share(512, 8, 64),
        # A container's /dev/shm is too small for parallel work.
        "min_dynamic_shared_memory": share(256, 16, 256),
        "max_wal_size": "4GB",
        "checkpoint_timeout": "15min",
        "random_page_cost": 1.1,
        "jit": "off",
        "timezone": "UTC",
        "log_timezone": "UTC",
        # Statements, parameters and error details hold users' queries and links.
        "log_min_error_statement": "panic",
        "log_error_verbosity": "terse",
        "log_parameter_max_length": 0,
        "log_min_messages": "log",
        "log_checkpoints": "off",
    }
    lines = [f"{name} = '{value}'\n" for name, value in settings.items()]
    return "".join(["# Snip rewrites this file at each start. Use ALTER SYSTEM instead.\n", *lines])
