"""Usage: jobs.py SCENARIO [LAUNCHER...]

Plays a shell on a new terminal. It starts ./signals as a job, acts on it, and prints what a user would see."""
import ctypes
import fcntl
import os
import signal
import sys
import termios
import time
from signal import SIGCONT, SIGKILL, SIGRTMAX, SIGRTMIN, SIGSTOP, SIGTSTP, SIGTTOU

MARK, READ_A_LINE, SIGNAL_PARENT, SIGNAL_GROUP, EXIT = (SIGRTMAX - i for i in range(5))


class Job:
    def __init__(self, way='', leader=True, foreground=True, orphaned=False):
        self.keyboard, self.terminal = os.openpty()
        fcntl.ioctl(self.terminal, termios.TIOCSCTTY, 0)
        reading, writing = os.pipe()
        self.pid = os.fork()
        if not self.pid:
            if orphaned:
                os.setsid()
            elif leader:
                os.setpgid(0, 0)
            if foreground:
                os.tcsetpgrp(self.terminal, os.getpgrp())
            os.dup2(self.terminal, 0)
            os.dup2(writing, 1)
            signal.pthread_sigmask(signal.SIG_SETMASK, [])
            command = sys.argv[2:] + ['./signals', way]
            os.execvp(command[0], command)
        jobs.append(self)
        os.close(writing)
        self.lines = os.fdopen(reading)
        self.program = int(self.lines.readline())

    def send(self, number):
        os.kill(self.pid, number)

    def press(self, keys):
        os.write(self.keyboard, keys)

    def show_line(self):
        print(self.lines.readline().strip())

    def received(self):
        """The mark has the highest number, so it comes after all that was sent before it."""
        self.send(MARK)
        return [line.strip() for line in iter(lambda: next(self.lines), f'{MARK}:0\n')]

    def wait(self):
        status = os.waitpid(self.pid, os.WUNTRACED)[1]
        if os.WIFSTOPPED(status):
            print('stopped')
            os.tcsetpgrp(self.terminal, os.getpgrp())
        else:
            jobs.remove(self)
            print('status', status)
        return status

    def fg(self):
        os.tcsetpgrp(self.terminal, self.pid)
        os.killpg(self.pid, SIGCONT)


def processes_in(group):
    for pid in filter(str.isdigit, os.listdir('/proc')):
        try:
            with open(f'/proc/{pid}/stat') as stat:
                state, _, its_group = stat.read().rpartition(')')[2].split()[:3]
        except OSError:
            continue
        if int(its_group) == group and state != 'Z':
            yield int(pid)


def every_signal():
    job = Job('catch')
    for number in sorted(signal.valid_signals() - {SIGKILL, SIGSTOP, signal.SIGTTIN}):
        for send in (os.killpg, os.kill) if number < EXIT else ():
            send(job.pid, number)
            job.show_line()
            print(job.received())


def bursts():
    for way in '', 'own-group':
        job = Job(way)
        for i in range(50):
            os.killpg(job.pid, SIGRTMIN)
            job.send(SIGRTMIN)
            ctypes.CDLL(None).sigqueue(job.pid, SIGRTMIN, ctypes.c_void_p(i))
        print(sorted(job.received()))
        job.send(EXIT)
        job.wait()
        fcntl.ioctl(job.terminal, termios.TIOCNOTTY)


def leaving_the_group():
    job = Job('own-group', leader=False)
    os.killpg(0, SIGRTMIN)
    job.send(SIGRTMIN + 1)
    print(job.received())


def own_signals():
    job = Job()
    for order in SIGNAL_PARENT, SIGNAL_GROUP:
        job.send(order)
        job.show_line()
        print(job.received())
    job.send(SIGRTMIN)
    print(job.received())


def by_name():
    """This picks processes as a search by name or by command line would."""
    job = Job()
    for file in 'comm', 'cmdline':
        job.send(SIGRTMIN)
        print(job.received())
        named = [pid for pid in processes_in(job.pid) if 'wallprof' in open(f'/proc/{pid}/{file}').read()]
        for pid in sorted({job.pid, *named}, reverse=True):
            os.kill(pid, SIGRTMIN)
        print(job.received())
    os.killpg(job.pid, SIGRTMIN)
    print(job.received())


def keys(way=''):
    job = Job(way)
    for _ in range(3):
        job.press(b'\x03')
        job.show_line()
        job.press(b'\x1a')
        job.wait()
        job.fg()
        print(job.received())
    job.send(EXIT)
    job.wait()


def keys_in_own_group():
    keys('own-group')


def keys_with_a_handler():
    job = Job('catch-and-stop')
    job.press(b'\x1a')
    job.wait()
    job.fg()
    print(job.received())
    os.killpg(job.pid, SIGRTMIN)
    print(job.received())


def stop_and_continue():
    job = Job()
    for stop, number in (os.kill, SIGTSTP), (os.killpg, SIGTSTP), (os.killpg, SIGSTOP):
        for resume in os.kill, os.killpg:
            stop(job.pid, number)
            print(os.WSTOPSIG(job.wait()))
            resume(job.pid, SIGCONT)
            print(job.received())
    job.send(EXIT)
    job.wait()


def stop_when_orphaned():
    job = Job('own-group', foreground=False, orphaned=True)
    os.killpg(job.pid, SIGTSTP)
    job.send(EXIT)
    job.wait()


def reading_in_own_group():
    job = Job('own-group', foreground=False)
    job.send(READ_A_LINE)
    print(os.WSTOPSIG(job.wait()))
    job.fg()
    job.press(b'first\n')
    print(next(line for line in job.lines if line.startswith('read')))
    job.received()
    job.press(b'\x1a')
    job.wait()
    job.fg()
    print(job.received())
    job.send(READ_A_LINE)
    job.press(b'second\n')
    job.show_line()
    job.send(EXIT)
    job.wait()
    print(os.tcgetpgrp(job.terminal) == job.pid)


def killed():
    job = Job()
    job.send(SIGKILL)
    job.wait()
    print(job.lines.readlines())
    while any(processes_in(job.pid)):
        time.sleep(0.01)


def give_up(*_):
    raise TimeoutError


# A group's leader cannot take a new terminal, and a child is never one.
if os.fork():
    sys.exit(os.wait()[1] != 0)
os.setsid()
signal.pthread_sigmask(signal.SIG_BLOCK, [SIGTTOU, SIGRTMIN, signal.SIGHUP])
signal.signal(signal.SIGALRM, give_up)
signal.alarm(20)
jobs = []
try:
    globals()[sys.argv[1]]()
finally:
    for left in jobs:
        os.kill(left.program, SIGKILL)
        os.kill(left.pid, SIGKILL)
