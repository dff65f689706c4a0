"""Who the server runs as. Postgres refuses root, so root hands it to a user id of its own."""

import itertools
import os
import stat
from pathlib import Path

NOBODY = 65534
# From here up, neither Debian nor systemd hands out ids, yet a container can still map them.
FIRST_SPARE_ID = 60706


def is_root() -> bool:
    return os.name == "posix" and os.geteuid() == 0


def spare_id() -> int:
    """A user id with no account: unlike `nobody`, no other program shares it."""
    import pwd

    taken = {user.pw_uid for user in pwd.getpwall()}
    return next(uid for uid in itertools.count(FIRST_SPARE_ID) if uid not in taken)


def others_can_reach(path: Path) -> bool:
    """Whether any user may pass through the folders above the path."""
    return all(folder.stat().st_mode & stat.S_IXOTH for folder in path.parents if folder.exists())


def give(folder: Path, uid: int) -> None:
    for path in [*folder.rglob("*"), folder]:
        os.chown(path, uid, uid, follow_symlinks=False)
