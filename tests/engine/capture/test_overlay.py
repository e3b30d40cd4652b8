"""The oracle is the same program run by plain Python on a copy of the folder."""

import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from microgpt_tui.engine.capture.effects import Effects, OverlayFolder
from microgpt_tui.engine.errors import InputError, NeedsConsent

START = """
from microgpt_tui.engine.capture.child import overlay
overlay.install()
exec(compile(open("script.py").read(), "script.py", "exec"))
"""
IMPORTS = "import os, shutil, tempfile; from pathlib import Path\n"
SHOW = """
for top, folders, names in sorted(os.walk(".")):
    print(top, sorted(folders))
    for path in sorted(Path(top, name) for name in names):
        print(path, path.is_symlink(), path.exists() and oct(path.stat().st_mode))
        print(path.exists() and path.suffix in (".txt", "") and path.read_bytes())
"""
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX")

PROGRAMS = {
    "write": "f = open('a.txt', 'w'); print(f.name, f.write('new')); f.close()",
    "append": "open('a.txt', 'a').write('more'); open('sub/new.txt', 'a').write('x')",
    "update": "with open('a.txt', 'r+b') as f: f.seek(1); f.write(b'X')",
    "keywords": "open(file='a.txt', mode='w').close(); os.rename(src='a.txt', dst='z.txt')",
    "replace": "Path('t').write_text('draft'); os.replace('t', 'a.txt')",
    "delete": "os.remove('a.txt'); print(os.path.exists('a.txt'), sorted(os.listdir()))",
    "remake": "shutil.rmtree('sub'); os.makedirs('sub/deep/er'); Path('sub/c.txt').touch()",
    "move": "shutil.move('sub', 'moved'); shutil.copytree('moved', 'copied')",
    "copy": "shutil.copy2('a.txt', 'sub'); shutil.copyfile('sub/b.txt', 'a.txt')",
    "chmod": "os.chmod('a.txt', 0o400); os.truncate('sub/b.txt', 1)",
    "utime": "os.utime('a.txt', (5, 5)); print(os.path.getmtime('a.txt'))",
    "chdir": "os.mkdir('out'); os.chdir('out'); Path('../a.txt').write_text(Path.cwd().name);"
    "Path('n.txt').touch(); os.chdir('..')",
    "glob": "import glob; Path('sub/c.txt').touch(); print(sorted(glob.glob('*/*.txt')),"
    "sorted(Path().rglob('*.txt')), sorted(os.listdir(b'sub')))",
    "tempfile": "with tempfile.TemporaryDirectory(dir='.') as d: Path(d, 'x').touch()\n"
    "with tempfile.NamedTemporaryFile('w', dir='.', delete=False) as f: f.write('safe')\n"
    "os.replace(f.name, 'a.txt'); tempfile.TemporaryFile().close()\n"
    "tempfile.NamedTemporaryFile().close()",
    "logging": "import logging.handlers as h, logging\n"
    "log = logging.getLogger(); log.addHandler(h.RotatingFileHandler('a.txt', 'a', 9, 2))\n"
    "for i in range(4): log.error('line %d', i)",
    "pickle": "import gzip, bz2, pickle\nfor m in gzip, bz2:\n"
    "    with m.open('w.z', 'wb') as f: pickle.dump([1], f)\n    print(pickle.load(m.open('w.z')))",
    "archive": "shutil.unpack_archive(shutil.make_archive('s', 'tar', 'sub'), 'out')",
    "sqlite": "import sqlite3\nfor name, uri in ('r.db', False), ('file:r.db?mode=rw', True):\n"
    "    with sqlite3.connect(name, uri=uri) as db:\n"
    "        db.execute('create table if not exists t(x)'); db.execute('insert into t values(1)')\n"
    "print(db.execute('select * from t').fetchall())",
    "shelve": "import shelve\n"
    "with shelve.open('s.x') as s: s['a'] = 1\nprint(dict(shelve.open('s.x')))",
    "import": "import sys; sys.path.insert(0, ''); Path('m.py').write_text('x = 3')\n"
    "import m; print(m.x); shutil.rmtree('__pycache__', ignore_errors=True)",
    "numpy": "import numpy as np; np.save('w', [1.5]); np.ones(1).tofile('a.txt');"
    "print(np.load('w.npy'))",
    "null": "open(os.devnull, 'w').write('x')",
}
POSIX_PROGRAMS = {
    "links": "os.symlink('sub', 'l'); Path('l/b.txt').write_text('through');"
    "os.link('a.txt', 'h.txt'); open('h.txt', 'a').write('!'); print(os.readlink('l'))",
    "absolute link": "os.symlink(os.path.abspath('a.txt'), 'l.txt'); open('l.txt', 'w').close()",
    "descriptors": "d = os.open('sub', os.O_RDONLY); os.unlink('b.txt', dir_fd=d);"
    "f = open('a.txt'); os.chmod(f.fileno(), 0o600); os.fchmod(f.fileno(), 0o640);"
    "f = tempfile.TemporaryFile(); os.truncate(f.fileno(), 2); print(f.read())",
    "fork": "if not os.fork(): os.remove('a.txt'); Path('w.txt').touch(); os._exit(0)\nos.wait()",
}


def contents(folder):
    return {
        path: (path.lstat().st_mode, path.lstat().st_mtime_ns, path.is_file() and path.read_bytes())
        for path in folder.rglob("*")
    }


def lay_out(folder, program):
    (folder / "sub").mkdir(parents=True)
    (folder / "a.txt").write_text("good")
    (folder / "sub" / "b.txt").write_text("better")
    (folder / "script.py").write_text(IMPORTS + program + SHOW)
    return folder


def contained(folder, effects, asked=None):
    """What the script prints. Its questions go in `asked`, and are agreed to."""
    with closing(OverlayFolder("script.py", effects)) as overlay:
        env = os.environ | overlay.environment
        command = [sys.executable, "-c", START]
        with subprocess.Popen(command, cwd=folder, env=env, stdout=-1, text=True) as process:
            try:
                while True:
                    try:
                        overlay.poll()
                        output = process.communicate(timeout=0.02)[0]
                        assert process.returncode == 0
                        return output
                    except subprocess.TimeoutExpired:
                        pass
                    except NeedsConsent as held:
                        if asked is None:
                            raise
                        asked.append(str(held))
                        held.agree()
            finally:
                process.kill()


def assert_as_plain_python(folder, program):
    ours, theirs = lay_out(folder / "ours", program), lay_out(folder / "theirs", program)
    before = contents(ours)
    plain = subprocess.check_output([sys.executable, "script.py"], cwd=theirs, text=True)
    assert contained(ours, Effects()) == plain
    assert contents(ours) == before


@pytest.mark.parametrize(
    "name", [*PROGRAMS, *(pytest.param(name, marks=posix) for name in POSIX_PROGRAMS)]
)
def test_a_script_sees_its_changes_and_the_user_does_not(tmp_path, name):
    assert_as_plain_python(tmp_path, (PROGRAMS | POSIX_PROGRAMS)[name])


CALLS = [
    *(f"with open(p, '{mode}') as f: f.write('{mode}')" for mode in ("w", "a", "x", "r+")),
    *("os.remove(p)", "os.mkdir(p)", "os.rmdir(p)", "shutil.rmtree(p)", "os.replace(p, q)"),
    *("shutil.copy(p, q)", "print(sorted(os.listdir(p)))", "print(open(p).read())"),
]
paths = st.sampled_from(["a.txt", "c", "c/d", "sub", "sub/b.txt", "sub/e", "sub/../c"])


@posix
@settings(max_examples=8, phases=[Phase.generate])
@given(st.lists(st.tuples(st.sampled_from(CALLS), paths, paths), min_size=25, max_size=40))
def test_any_calls_succeed_and_fail_as_they_really_would(tmp_path_factory, calls):
    step = "p, q = {1!r}, {2!r}\ntry:\n    {0}\nexcept OSError as e: print({0!r}, p, q, 'fails')\n"
    program = "".join(step.format(*call) for call in calls)
    assert_as_plain_python(tmp_path_factory.mktemp("calls"), program)


def test_an_error_names_the_path_that_the_script_gave(tmp_path):
    calls = "open('a.txt')", "open('no/such', 'w')", "os.mkdir('sub')", "os.rmdir('sub')"
    tries = [f"try: {call}\nexcept OSError as e: print(type(e), e.filename)\n" for call in calls]
    assert_as_plain_python(tmp_path, "os.remove('a.txt')\n" + "".join(tries))


def test_changes_are_listed_and_can_be_kept(folder):
    program = "open('a.txt', 'w').write('ha'); shutil.rmtree('sub'); os.mkdir('o');"
    program += "Path('o/n.txt').write_text('new'); open('script.py', 'a').close()"
    contained(lay_out(folder, program), effects := Effects(keep=Path("kept")))
    made = os.path.join("o", "n.txt")
    assert effects.changes == [("change", "a.txt"), ("create", made), ("delete", "sub")]
    assert f"change a.txt; delete sub; create {made}" in effects.note("script.py")
    assert [Path(name).read_text() for name in ("a.txt", "kept/a.txt")] == ["good", "ha"]
    with pytest.raises(InputError, match="new or empty"):
        Effects(keep=Path("kept"))


@pytest.mark.parametrize(
    ("program", "words"),
    [
        ("os.system('echo x > a.txt')", "run `echo x > a.txt`"),
        ("import subprocess; subprocess.run('echo x > a.txt', shell=True)", "echo x"),
        ("import io; io.FileIO('a.txt', 'w')", "change a.txt"),
        ("import ctypes; ctypes.pythonapi.Py_GetVersion()", "ctypes"),
        ("import sqlite3; sqlite3.connect('').execute(\"attach 'o.db' as o\")", "attach"),
        ("import multiprocessing as m; m.get_context('spawn').Process().start()", "run `"),
    ],
)
def test_what_cannot_be_contained_is_held(folder, program, words):
    before = contents(lay_out(folder, program))
    with pytest.raises(NeedsConsent, match=r"script\.py:2 wants to .*--allow-effects") as held:
        contained(folder, Effects())
    assert words in str(held.value)
    assert contents(folder) == before


def test_the_network_is_asked_about_once(folder):
    program = "import socket; server = socket.create_server(('127.0.0.1', 0))\n"
    program += "for _ in 1, 2: socket.create_connection(server.getsockname()).close()"
    contained(lay_out(folder, program), Effects(), asked := [])
    assert asked == [
        "script.py:3 wants to use the network (127.0.0.1); --allow-effects allows that"
    ]


def test_an_effect_can_be_allowed_beforehand(folder):
    contained(lay_out(folder, "os.system('echo x > a.txt')"), Effects(allow=True))
    assert Path("a.txt").read_text().strip() == "x"


def test_housekeeping_is_not_asked_about(folder):
    program = "import asyncio, platform, uuid; asyncio.run(asyncio.sleep(0)); platform.processor()"
    assert "a.txt" in contained(lay_out(folder, program + "; os.system('')"), Effects())
