"""The system calls that confined code may make. Every other one fails with EPERM.

None of them opens a socket, starts a process, or signals or inspects another one.
"""

import ctypes
import errno
import fcntl
import os
import resource
import socket
import termios
from collections.abc import Iterator

# From seccomp.h and linux/sched.h.
_ALLOW, _FAIL_WITH, _MASKED_EQUALS, _UNKNOWN_CALL = 0x7FFF0000, 0x00050000, 7, -1
_CLONE_THREAD, _ALL_BITS = 0x10000, 2**64 - 1

# An argument's position, a mask, and what the masked argument must be.
Condition = tuple[int, int, int]

_ALLOWED = """
    read readv pread64 write writev pwrite64 lseek close dup dup2 dup3 pipe pipe2 sendfile
    fsync fdatasync ftruncate flock sendto recvfrom shutdown getsockname getsockopt
    stat lstat fstat newfstatat statx access faccessat faccessat2 readlink readlinkat
    getdents64 getcwd chdir fchdir umask mkdir mkdirat rmdir unlink unlinkat
    rename renameat renameat2
    brk mmap munmap mremap mprotect madvise msync
    futex set_robust_list set_tid_address rseq sched_yield exit exit_group restart_syscall
    poll ppoll select pselect6 epoll_create1 epoll_ctl epoll_wait epoll_pwait eventfd2
    rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack alarm setitimer getitimer pause
    clock_gettime clock_getres clock_nanosleep nanosleep gettimeofday time times getrusage
    getpid gettid getuid geteuid getgid getegid getrandom getrlimit uname
"""
# Landlock does not govern a file's mode, owner, times or attributes. Copying a file sets them, so
# these calls do nothing and succeed.
_IGNORED = "chmod fchmod fchmodat fchmodat2 fchown utimensat listxattr llistxattr"
# A filter cannot see these calls' arguments. The C library falls back on the older ones.
_ABSENT = "clone3 openat2"


def _allowed_if() -> Iterator[tuple[str, list[Condition]]]:
    yield "clone", [(0, _CLONE_THREAD, _CLONE_THREAD)]
    yield "socketpair", [(0, _ALL_BITS, socket.AF_UNIX), (1, 0xF, socket.SOCK_STREAM)]  # asyncio
    yield "sched_getaffinity", [(0, _ALL_BITS, 0)]
    yield "prlimit64", [(0, _ALL_BITS, 0), (2, _ALL_BITS, 0)]  # reading its own limits
    yield "prlimit64", [(0, _ALL_BITS, 0), (1, _ALL_BITS, resource.RLIMIT_STACK)]
    for request in (termios.TCGETS, termios.FIONBIO, termios.FIOCLEX, termios.FIONCLEX):
        yield "ioctl", [(1, _ALL_BITS, request)]
    # Not F_SETOWN, with which a descriptor signals another process.
    for command in "DUPFD DUPFD_CLOEXEC GETFD SETFD GETFL SETFL GETLK SETLK SETLKW".split():  # noqa: SIM905
        yield "fcntl", [(1, _ALL_BITS, getattr(fcntl, f"F_{command}"))]
    # Before Linux 6.2, Landlock lets O_RDONLY | O_TRUNC empty a file that may only be read.
    for call, flags in (("open", 1), ("openat", 2)):
        yield call, [(flags, os.O_TRUNC, 0)]
        for mode in (os.O_WRONLY, os.O_RDWR):
            yield call, [(flags, os.O_TRUNC | os.O_ACCMODE, os.O_TRUNC | mode)]


class _Comparison(ctypes.Structure):
    _fields_ = (
        ("argument", ctypes.c_uint),
        ("operator", ctypes.c_int),
        ("mask", ctypes.c_uint64),
        ("value", ctypes.c_uint64),
    )


def compile_filter() -> bytes:
    """The filter as a BPF program. libseccomp knows each architecture's numbers for the calls."""
    try:
        library = ctypes.CDLL("libseccomp.so.2")
    except OSError:
        raise OSError("libseccomp is not installed (`apt install libseccomp2`)") from None
    library.seccomp_init.restype = ctypes.c_void_p
    rules = ctypes.c_void_p(library.seccomp_init(_FAIL_WITH | errno.EPERM))

    def check(result: int) -> None:
        if result < 0:
            raise OSError(f"libseccomp failed: {os.strerror(-result)}")

    def add(action: int, call: str, conditions: list[Condition]) -> None:
        number = library.seccomp_syscall_resolve_name(call.encode())
        if number != _UNKNOWN_CALL:
            each = [_Comparison(at, _MASKED_EQUALS, mask, value) for at, mask, value in conditions]
            array = (_Comparison * len(each))(*each)
            check(library.seccomp_rule_add_array(rules, action, number, len(each), array))

    for action, calls in (
        (_ALLOW, _ALLOWED),
        (_FAIL_WITH | 0, _IGNORED),
        (_FAIL_WITH | errno.ENOSYS, _ABSENT),
    ):
        for call in calls.split():
            add(action, call, [])
    for call, conditions in _allowed_if():
        add(_ALLOW, call, conditions)
    reading, writing = os.pipe()  # a filter is at most 32 KB, which a pipe holds
    with open(reading, "rb") as program:
        with open(writing, "wb"):
            check(library.seccomp_export_bpf(rules, writing))
        return program.read()
