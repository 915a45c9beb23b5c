"""Runs a command in a pseudo-terminal, and shows what a terminal emulator makes of its output."""

import fcntl
import os
import pty
import select
import struct
import subprocess
import termios
import time

import pyte


class Terminal:
    def __init__(self, command, env, columns=80, lines=24):
        self._master, self.slave = pty.openpty()
        self.screen, self.output = pyte.Screen(columns, lines), b""
        self._stream = pyte.ByteStream(self.screen)
        self.resize(columns, lines)
        self.modes = termios.tcgetattr(self.slave)
        # With a controlling terminal, the command gets SIGWINCH, and SIGINT for Ctrl-C.
        # A suite that a script runs in the background would hand down an ignored SIGINT.
        self.process = subprocess.Popen(
            ["env", "--default-signal=INT", "setsid", "--ctty", *map(str, command)],
            env=env | {"TERM": "xterm"},
            **dict.fromkeys(("stdin", "stdout", "stderr"), self.slave),
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()  # so that the command can remove its files
        try:
            self.finish()
        finally:
            self.process.kill()
        os.close(self._master)
        os.close(self.slave)

    def resize(self, columns, lines):
        self.screen.resize(lines, columns)
        self.screen.erase_in_display(2)
        fcntl.ioctl(self._master, termios.TIOCSWINSZ, struct.pack("4H", lines, columns, 0, 0))

    def type(self, keys):
        os.write(self._master, keys)

    def read(self, seconds=0.05):
        """The screen's text, once nothing more has come for that long."""
        while select.select([self._master], [], [], seconds)[0]:
            self.output += (data := os.read(self._master, 1 << 16))
            self._stream.feed(data)
        return "\n".join(line.rstrip() for line in self.screen.display)

    def wait_for(self, *texts, seconds=60):
        """The screen's text once it has them all, wherever its lines break."""
        deadline = time.monotonic() + seconds
        while not all(text in " ".join((shown := self.read()).split()) for text in texts):
            assert time.monotonic() < deadline, shown
        return shown

    def finish(self):
        """The exit status."""
        deadline = time.monotonic() + 60
        while self.process.poll() is None:
            assert time.monotonic() < deadline, self.read()
            self.read()
        self.read()
        return self.process.returncode
