"""Confines this process for good: Landlock for files, seccomp for the rest, then limits."""

import contextlib
import ctypes
import errno
import functools
import importlib
import os
import signal
import socket
import sys
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any

import psutil

from fitgrade.files import MB
from fitgrade.sandbox import self_test
from fitgrade.sandbox.limits import Containment, Limits

if TYPE_CHECKING:
    from landlock import Ruleset

SYSTEM = """/usr/lib /usr/lib64 /usr/local/lib /lib /lib64 /bin /usr/bin /usr/share /usr/local/share
/etc/ld.so.cache /etc/localtime /etc/timezone /etc/mime.types /etc/os-release /etc/fonts
/etc/ssl/certs /dev/urandom /proc/cpuinfo /proc/meminfo /proc/version /sys/devices/system/cpu
/sys/fs/cgroup"""

# Whatever is not listed fails: connect, chmod, utime, setxattr, ptrace, setsid, io_uring, ...
HARMLESS = """read write readv writev pread64 pwrite64 close close_range lseek dup dup2 dup3 pipe
pipe2 sendfile stat fstat lstat newfstatat statx statfs fstatfs getdents64 readlink readlinkat
access faccessat faccessat2 getcwd chdir fchdir umask mkdir mkdirat rmdir unlink unlinkat rename
renameat renameat2 ftruncate fsync fdatasync mmap munmap mremap mprotect madvise msync brk mbind
membarrier futex set_robust_list set_tid_address rseq arch_prctl sched_yield sched_getaffinity
sched_getparam sched_getscheduler sched_get_priority_min sched_get_priority_max getcpu
 rt_sigaction rt_sigprocmask rt_sigreturn rt_sigsuspend
rt_sigtimedwait sigaltstack restart_syscall alarm setitimer getitimer pause nanosleep
clock_nanosleep clock_gettime clock_getres gettimeofday time times poll ppoll select pselect6
epoll_create1 epoll_ctl epoll_wait epoll_pwait eventfd2 bind listen accept accept4 getsockname
getpeername getsockopt setsockopt recvfrom shutdown getpid getppid gettid getuid geteuid getgid
getegid getgroups getpgrp getrandom getrusage getrlimit uname sysinfo wait4 waitid exit
exit_group"""

ENGINE = str(Path(__file__).parents[1])
PR_SET_PDEATHSIG, CLONE_THREAD, CAP_DAC_READ_SEARCH = 1, 0x10000, 1 << 2
O_PATH, NEW_NAMESPACES = 0o10000000, 0x7E020000

Readable = tuple[set[str], set[str], set[str]]
"""Whole folders, single files, and folders that may only be listed."""


def confine(
    scratch: str, given: Iterable[str], containment: Containment
) -> tuple[list[str], list[str]]:
    """The protections that held when tested, and why others did not. Call it with one thread."""
    held, lacking = ["environment", "time"], []
    if hasattr(os, "setsid"):
        os.setsid()
    with contextlib.suppress(OSError):  # should the machine run out of memory, this goes first
        Path("/proc/self/oom_score_adj").write_text("1000")
    if containment.user:
        _become(containment.user, scratch, containment.limits)
        held.append("user")
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    if containment.sandbox != "off":
        with contextlib.suppress(Exception):  # now, while it can still search for its C library
            importlib.import_module("pyseccomp")
        if problem := _confine_files(scratch, list(given), containment):
            lacking.append(problem)
        else:
            held.append("files")
        proved, problem = _confine_system_calls(scratch, containment.limits)
        held += proved
        if problem:
            lacking.append(problem)
    return held, lacking


def _confine_files(scratch: str, given: list[str], containment: Containment) -> str | None:
    """Why Landlock does not hold, if it does not."""
    try:
        rules = _file_rules(scratch, given, map(os.fsdecode, containment.hidden))
        denied = _dry_run(rules, scratch, given)
        if denied is None:
            _apply(rules)
    except Exception as error:
        return f"Landlock (Linux 5.13 or later) is not available: {error}"
    if denied:
        return (
            f"Landlock denies even the allowed use of {denied}, on {_mount_of(denied)}. It is "
            "known to do so on WSL's /mnt/c and in Docker Desktop's shared folders. Keep Python, "
            "its packages and TMPDIR on a disk of Linux's own, such as your home folder in WSL."
        )
    if escape := self_test.escape_from_files(scratch):
        return f"Landlock is on, but a test could still {escape}."
    return None


def _dry_run(rules: "Ruleset", scratch: str, given: list[str]) -> str | None:
    """Landlock cannot be undone, but binds only its own thread. So a spare one goes first."""

    def wrongly_denied() -> str | None:
        _apply(rules)
        return self_test.wrongly_denied(scratch, given)

    with ThreadPoolExecutor(1) as spare:
        return spare.submit(wrongly_denied).result()


def _apply(rules: "Ruleset") -> None:
    ctypes.set_errno(0)  # the library takes a stale errno for a failure
    rules.apply()


def _mount_of(path: str) -> str:
    real = Path(path).resolve()
    around = [m for m in psutil.disk_partitions(all=True) if real.is_relative_to(m.mountpoint)]
    if not around:
        return "an unknown file system"
    mount = max(reversed(around), key=lambda each: len(each.mountpoint))
    return f"the {mount.fstype} file system at {mount.mountpoint}"


def _confine_system_calls(scratch: str, limits: Limits) -> tuple[list[str], str | None]:
    """The protections that hold, and why the others do not."""
    try:
        _restrict_system_calls(limits)
    except Exception as error:
        return [], f"seccomp (Linux with libseccomp) is not available: {error}"
    holds = self_test.system_calls(scratch, may_fork=limits.processes > 1)
    broken = ", ".join(name for name in holds if not holds[name])
    problem = f"seccomp is on, but these protections failed their test: {broken}."
    return [name for name in holds if holds[name]], problem if broken else None


def set_limits(limits: Limits) -> list[str]:
    """Memory is counted from here on, so that preloaded libraries cost the student nothing."""
    try:
        import resource
    except ImportError:
        return []
    wanted = {
        "memory": (resource.RLIMIT_AS, psutil.Process().memory_info().vms + limits.memory_mb * MB),
        "file-size": (resource.RLIMIT_FSIZE, limits.file_mb * MB),
        "cpu-time": (resource.RLIMIT_CPU, int(limits.submission_seconds) + 60),  # if we are gone
        "open-files": (resource.RLIMIT_NOFILE, 256),
        "core-dumps": (resource.RLIMIT_CORE, 0),
    }
    held = []
    for name, (kind, most) in wanted.items():
        with contextlib.suppress(ValueError, OSError):  # macOS refuses some
            resource.setrlimit(kind, (most, most))
            held.append(name)
    return held


def _become(user: str, scratch: str, limits: Limits) -> None:
    import pwd
    import resource

    resource.setrlimit(resource.RLIMIT_NPROC, (limits.threads, limits.threads))
    account = pwd.getpwnam(user)
    for path in [Path(scratch), *Path(scratch).rglob("*")]:
        os.lchown(path, account.pw_uid, account.pw_gid)
    os.setgroups([])
    os.setgid(account.pw_gid)
    os.setuid(account.pw_uid)


def _file_rules(scratch: str, given: Iterable[str], hidden: Iterable[str]) -> "Ruleset":
    from landlock import FSAccess, Ruleset

    # The library needs this flag, which conda-forge built Python 3.11.0 to 3.12.3 without.
    vars(os).setdefault("O_PATH", O_PATH)
    ctypes.set_errno(0)
    rules = Ruleset()
    folders, files, importable = readable(hidden)
    rules.allow(*files, rules=FSAccess.READ_FILE | FSAccess.EXECUTE)
    rules.allow(
        *folders, "/proc/self", rules=FSAccess.READ_FILE | FSAccess.EXECUTE | FSAccess.READ_DIR
    )
    rules.allow(*importable, rules=FSAccess.READ_DIR)
    rules.allow(*given, rules=FSAccess.READ_FILE)
    rules.allow(os.devnull, rules=FSAccess.READ_FILE | FSAccess.WRITE_FILE)
    special = FSAccess.MAKE_SYM | FSAccess.MAKE_CHAR | FSAccess.MAKE_BLOCK | FSAccess.MAKE_FIFO
    rules.allow(scratch, rules=FSAccess.all() & ~special)
    return rules


def readable(hidden: Iterable[str] = ()) -> Readable:
    """The warm process calls this once, so that each student's need not search the disk again."""
    roots, importable = _roots()
    paths = map(os.path.realpath, (*hidden, *map(os.path.expanduser, ("~", "~/.cache")), ENGINE))
    within = {path for path in paths if any(f"{path}/".startswith(f"{r}/") for r in roots)}
    changed = max(os.stat(folder).st_mtime_ns for folder in importable)  # by an install
    return _readable(frozenset(within), os.geteuid(), changed)


@functools.cache
def _roots() -> tuple[set[str], set[str]]:
    """All that may be read, and the folders among it that Python imports from."""
    importable = {os.path.realpath(path) for path in sys.path if os.path.isdir(path)}
    libraries = [f"{p}/{f}" for p in (sys.prefix, sys.base_prefix) for f in ("lib", "share")]
    return importable | set(map(os.path.realpath, SYSTEM.split() + libraries)), importable


@functools.cache
def _readable(hidden: frozenset[str], user: int, changed: int) -> Readable:
    (roots, importable), secret = _roots(), set(hidden)
    for root in roots:  # any other installed copy carries the reference too
        secret.update(map(str, Path(root).glob("python*/*-packages/fitgrade")))
        secret.add(f"{root}/fitgrade")
    secret = {path for path in secret if os.path.exists(path)}
    paths = {path for root in roots for path in _around(root, secret)}
    folders = set(filter(os.path.isdir, paths))
    return folders, paths - folders, importable - secret


def _around(path: str, secret: set[str]) -> Iterator[str]:
    """Landlock can only allow, so a folder with a secret in it is allowed piece by piece."""
    if path in secret or not os.access(path, os.R_OK):
        return
    if not any(each.startswith(path + "/") for each in secret):
        yield path
        return
    for entry in os.scandir(path):
        if not entry.is_symlink():
            yield from _around(entry.path, secret)


def _restrict_system_calls(limits: Limits) -> None:
    import pyseccomp as seccomp

    rules = common_system_calls()
    for name in "kill", "tgkill":
        rules.add_rule(seccomp.ALLOW, name, _argument(0, os.getpid()))
    if limits.processes > 1:
        for rule in ("vfork",), ("execve",), ("clone", _argument(0, 0, NEW_NAMESPACES)):
            rules.add_rule(seccomp.ALLOW, *rule)
    if os.geteuid() == 0:
        _drop_capabilities()
    rules.load()


def _argument(index: int, value: int, mask: int = 2**64 - 1) -> object:
    import pyseccomp as seccomp

    return seccomp.Arg(index, seccomp.MASKED_EQ, mask, value)


@functools.cache
def common_system_calls() -> Any:
    """The rules that are the same for all. Each forked process adds its own to its copy."""
    import fcntl
    import termios

    import pyseccomp as seccomp

    allowed: list[tuple[object, ...]] = [(name,) for name in HARMLESS.split()]
    for name, flags in ("open", 1), ("openat", 2):
        # Before Linux 6.2, Landlock lets a file that may only be read be truncated.
        allowed.append((name, _argument(flags, 0, os.O_TRUNC)))
        allowed += [(name, _argument(flags, mode, 3)) for mode in (os.O_WRONLY, os.O_RDWR)]
    # An event loop wakes itself on a local socket. Nothing can connect out, or send a datagram.
    local = _argument(0, socket.AF_UNIX), _argument(1, socket.SOCK_STREAM, 0xF)
    allowed += [("socket", *local), ("socketpair", *local), ("sendto", _argument(4, 0))]
    allowed += [("prlimit64", _argument(0, 0)), ("clone", _argument(0, CLONE_THREAD, CLONE_THREAD))]
    commands = fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL, fcntl.F_SETFL, fcntl.F_DUPFD_CLOEXEC
    locks = fcntl.F_GETLK, fcntl.F_SETLK, fcntl.F_SETLKW  # SQLite takes them on its own file
    allowed += [("fcntl", _argument(1, command)) for command in commands + locks]
    requests = termios.FIONBIO, termios.FIOCLEX, termios.FIONCLEX
    allowed += [("ioctl", _argument(1, request)) for request in requests]

    rules = seccomp.SyscallFilter(seccomp.ERRNO(errno.EPERM))
    rules.add_rule(seccomp.ERRNO(errno.ENOSYS), "clone3")  # so that libc falls back on clone
    for rule in allowed:
        rules.add_rule(seccomp.ALLOW, *rule)
    return rules


def _drop_capabilities() -> None:
    """Root keeps only the right to read others' files, which Landlock narrows in turn."""
    libc = ctypes.CDLL(None, use_errno=True)
    header, sets = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    libc.capget(header, sets)
    kept = sets[1] & CAP_DAC_READ_SEARCH
    if libc.capset(header, (ctypes.c_uint32 * 6)(kept, kept)):
        raise OSError(ctypes.get_errno(), "cannot drop root's capabilities")
