"""Confining a process on Linux, with no privilege and no namespace.

Landlock limits which files it opens, and a seccomp filter which system calls it makes.
"""

import ctypes
import os
import signal
import site
import struct
import sys
import sysconfig
from typing import Any

from solvi_cli.keys.sandbox import seccomp

# From linux/landlock.h. The calls have these numbers on every architecture.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = _PATH_BENEATH = 1
_WRITE_FILE, _READ_FILE, _READ_DIR, _REMOVE_DIR, _REMOVE_FILE = (1 << bit for bit in range(1, 6))
_MAKE_DIR, _MAKE_FILE, _MOVE, _TRUNCATE = 1 << 7, 1 << 8, 1 << 13, 1 << 14
_ALL_RIGHTS = {1: _MOVE - 1, 2: _TRUNCATE - 1, 3: 2 * _TRUNCATE - 1}  # by Landlock's version
_FILE_RIGHTS = _READ_FILE | _WRITE_FILE | _TRUNCATE
_FOLDER_RIGHTS = _READ_DIR | _REMOVE_DIR | _REMOVE_FILE | _MAKE_DIR | _MAKE_FILE | _MOVE

# From linux/prctl.h, linux/seccomp.h and linux/capability.h.
_SET_PDEATHSIG, _SET_SECCOMP, _SET_NO_NEW_PRIVS, _SECCOMP_FILTER = 1, 22, 38, 2
_CAPABILITIES_V3, _DAC_OVERRIDE = 0x20080522, 1 << 1

# What the dynamic loader and the standard library read.
_SYSTEM_FILES = ("/etc/ld.so.cache", "/etc/localtime", "/etc/mime.types", "/dev/urandom")


class Confinement:
    """Prepared once, and entered by each forked child. Raises OSError where it cannot be had."""

    def __init__(self) -> None:
        if sys.platform != "linux":
            raise OSError("it takes Linux")
        self._libc = ctypes.CDLL(None, use_errno=True)
        try:
            version = self._call("syscall", _CREATE_RULESET, None, 0, _ASK_VERSION)
        except OSError:
            raise OSError("Landlock (Linux 5.13 or later) is missing or switched off") from None
        self._all_rights = _ALL_RIGHTS[min(version, 3)]
        self._filter = seccomp.compile_filter()
        self._readable = [path for path in _interpreter_paths() if os.path.exists(path)]
        self._try_out()

    def _try_out(self) -> None:
        if not (child := os.fork()):
            try:
                self.enter()
                os._exit(0)
            finally:
                os._exit(1)
        if os.waitpid(child, 0)[1]:
            raise OSError("this system forbids a process to confine itself")

    def enter(self) -> None:
        """From here on, this process can change nothing outside its working folder."""
        self._call("prctl", _SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
        self._call("prctl", _SET_NO_NEW_PRIVS, 1, 0, 0, 0)
        self._limit_files()
        self._drop_capabilities()
        instructions = ctypes.create_string_buffer(self._filter)
        program = struct.pack("HP", len(self._filter) // 8, ctypes.addressof(instructions))
        self._call("prctl", _SET_SECCOMP, _SECCOMP_FILTER, program, 0, 0)

    def _limit_files(self) -> None:
        ruleset = self._call("syscall", _CREATE_RULESET, struct.pack("Q", self._all_rights), 8, 0)
        allowed = dict.fromkeys(self._readable, _READ_FILE | _READ_DIR)
        allowed |= {os.devnull: _FILE_RIGHTS, ".": _FILE_RIGHTS | _FOLDER_RIGHTS}
        for path, rights in allowed.items():
            rights &= self._all_rights if os.path.isdir(path) else self._all_rights & _FILE_RIGHTS
            descriptor = os.open(path, os.O_PATH)
            rule = struct.pack("=Qi", rights, descriptor)
            self._call("syscall", _ADD_RULE, ruleset, _PATH_BENEATH, rule, 0)
            os.close(descriptor)
        self._call("syscall", _RESTRICT_SELF, ruleset, 0)
        os.close(ruleset)

    def _drop_capabilities(self) -> None:
        """Root keeps only the one that lets it read an interpreter in another user's home."""
        header, held = struct.pack("Ii", _CAPABILITIES_V3, 0), (ctypes.c_uint32 * 6)()
        self._call("capget", header, held)
        kept = held[0] & _DAC_OVERRIDE
        self._call("capset", header, struct.pack("6I", kept, kept, 0, 0, 0, 0))

    def _call(self, function: str, *arguments: Any) -> int:
        words = [ctypes.c_long(each) if isinstance(each, int) else each for each in arguments]
        result: int = getattr(self._libc, function)(*words)
        if result < 0:
            raise OSError(f"{function} failed: {os.strerror(ctypes.get_errno())}")
        return result


def _interpreter_paths() -> set[str]:
    """Not `sys.path` or `sys.prefix`, either of which may hold the user's project."""
    with open("/proc/self/maps") as maps:
        mapped = {line.split(maxsplit=5)[-1].rstrip("\n") for line in maps}
    return {
        os.path.dirname(os.__file__),
        os.path.join(sys.base_exec_prefix, sys.platlibdir),
        *site.getsitepackages(),
        *(os.path.dirname(path) for path in mapped if os.path.basename(path).startswith("lib")),
        *(sysconfig.get_config_var("TZPATH") or "").split(os.pathsep),
        *_SYSTEM_FILES,
    }
