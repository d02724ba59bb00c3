"""Bad input exits 2 with the file, the key, the value and a fix. A mistake in Python exits 3."""

from pathlib import Path

import pytest
from typer.testing import CliRunner

from nncontrol.cli import app

GOOD = """\
dt = 0.1
duration = 5
reference = 1
[plant]
tf = "K/(s + 1)"
params = { K = 1 }
[controllers.a]
type = "pid"
kp = 2
"""
TOP, PLANT, END = "reference = 1", "params = { K = 1 }", "kp = 2"
STEP = "    def step(s, io):\n        io.u[0] = 1.0\n"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(text, *options):
    Path("case.toml").write_text(text, encoding="utf-8")
    return CliRunner().invoke(app, ["run", "case.toml", *options])


def run_law(body, base="nncontrol.Controller"):
    Path("law.py").write_text(f"import nncontrol\nclass Law({base}):\n{body}", encoding="utf-8")
    return run(GOOD.replace('type = "pid"\nkp = 2', 'python = "law.py:Law"'), "--no-compile")


def assert_refused(result, *words):
    assert (result.exit_code, result.stdout) == (2, ""), result.stderr
    assert "Traceback" not in result.stderr
    for word in words:
        assert word in result.stderr


def test_the_file_that_the_cases_spoil_is_good():
    assert run(GOOD).exit_code == 0


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        # Values
        ("dt = 0.1", "dt = 0", ["dt: 0 ", "greater than 0"]),
        ("dt = 0.1", "dt = nan", ["dt: nan", "finite"]),
        ("dt = 0.1", "dt = true", ["dt: True", "a number"]),
        ("dt = 0.1", "", ["dt = "]),
        ("dt = 0.1", "dt = 10", ["duration: 5", "dt = 10"]),
        ("duration = 5", "", ["duration", "Add"]),
        ("duration = 5", "duration = 5\nsteps = 3", ["duration = 5", "steps = 3"]),
        ("duration = 5", "steps = 2.5", ["steps: 2.5", "whole number"]),
        ("duration = 5", "duration = 1e300", ["duration: 1e+301 samples", "20,000,000"]),
        (TOP, "reference = [0, 1]", ["reference: [0, 1]", "1 channel"]),
        (TOP, "reference = nan", ["reference: nan", "finite"]),
        (TOP, "noise = [1, 2]", ["noise", "2 entries for 1"]),
        (TOP, "noise = -1", ["noise: -1", "0"]),
        (TOP, "title = 3", ["title: 3", "in quotes"]),
        (TOP, 'reference_model = {tf = "1/(s+1)", limits = [0, 1]}', ["reference_model.limits"]),
        ("K/(s + 1)", "K*s^2/(s + 1)", ["plant.tf", "improper"]),
        ("K = 1", "K = nan", ["plant.params.K: nan", "finite"]),
        (PLANT, f"{PLANT}\nlimits = [1]", ["plant.limits: [1]", "list of 2 numbers"]),
        (PLANT, f"{PLANT}\nlimits = [1, 2, 3]", ["plant.limits: [1, 2, 3]", "list of 2 numbers"]),
        (END, 'kp = "two"', ["controllers.a.kp: 'two'", "a number, or a list of numbers"]),
        (END, "kp = [1, 2]", ["controllers.a.kp", "2 entries for 1"]),
        (END, f"{END}\n[require]\niae = -1", ["require.iae: -1"]),
        (END, f'{END}\n[require]\nverdict = "stabel"', ["require.verdict", "'stable'?"]),
        # Misspelt keys and names
        ("duration", "duraton", ["duraton", "given 5", "'duration'?"]),
        ("dt =", "Ts =", ["Ts", "'dt'?"]),
        (TOP, "setpoint = 1", ["setpoint", "'reference'?"]),
        (TOP, 'file = "x"', ["file: unknown key"]),
        ("[plant]", "[Plant]", ["'plant'?"]),
        (END, "Kp = 2", ["controllers.a.Kp", "'kp'?"]),
        ('"pid"', '"ｐｉｄ"', ["controllers.a.type", "'pid'?"]),
        ('"pid"', '"bp"', ["[identifiers.NAME]"]),
        ("type =", "tpye =", ["controllers.a", "`type`", "'tpye'"]),
        (".a]", '."a/b"]', ["controllers.a/b", "letters"]),
        (END, f'{END}\n[controllers.A]\ntype = "pid"', ["letter case"]),
        (END, f"{END}\n[require]\nia = 1", ["require.ia", "'iae'?"]),
        # Keys in the wrong table
        (TOP, "limits = [-1, 1]", ["limits", "under [plant]"]),
        (PLANT, "K = 1", ["plant.K", "params = { K = 1 }"]),
        (END, "noise = 0.1", ["controllers.a.noise", "top of the file"]),
        (END, "limits = [0, 1]", ["controllers.a.limits", "under [plant]"]),
        (END, "iae = 1", ["controllers.a.iae", "under [require]"]),
        (END, f"{END}\n[require]\nnoise = 1", ["require.noise", "top of the file"]),
        (END, f"{END}\n[[events]]\nat = 1\nK = 2", ["events.0.K", "set = { K = 2 }"]),
        (END, f"{END}\n[events]\nat = 1", ["[[events]]"]),
        ("[controllers.a]", "[controllers]", ["[controllers.NAME]"]),
        ("[controllers.a]\n", "", ["plant.kp", "under [controllers.NAME]"]),
        (GOOD, "", ["plant", "Add [plant]"]),
        # Not TOML
        ('"pid"', "pid", ["line 8", "in quotes", "type = pid\n           ^"]),
        ('"pid"', "“pid”", ["straight quotes"]),
        (".a]", ".甲]", ["quotes round"]),
        (".a]", ".my pid]", ["quotes round"]),
        (END, "kp = 0,5", ["takes a point"]),
        (END, "kp = .5", ["0.5"]),
        (END, "kp = 2;", ["semicolon"]),
        (END, "kp = 2 % gain", ["starts with #"]),
        (END, "kp: 2", ["key = value"]),
        (END, "kp\u00a0= 2", ["no-break space"]),
        (END, "kp = [1 2]", ["commas"]),
        (END, f"{END}\n{END}", ["only once"]),
        ("duration = 5", "duration = 5 s", ["no unit"]),
        ("dt =", "```toml\ndt =", ["Remove the ```"]),
    ],
)
def test_a_bad_file_is_refused(old, new, words):
    assert old in GOOD
    assert_refused(run(GOOD.replace(old, new, 1)), "case.toml", *words)


@pytest.mark.parametrize(
    ("override", "words"),
    [
        ("dt", ["--set", "'dt'"]),
        ("dt=", ["--set", "'dt='"]),
        ("K=2", ["plant.params.K"]),
        ("plant..tf=1", ["'plant..tf'", "dotted key"]),
        ("controllers.b.kp=1", ["no [controllers.b]"]),
        ("controllers.a.kp.x=1", ["controllers.a.kp.x", "no part 'x'"]),
        ("events.0.at=1", ["events.0.at", "no entry 0"]),
    ],
)
def test_a_bad_override_is_refused(override, words):
    assert_refused(run(GOOD, "--set", override), *words)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("mine", ["mine: there is no such file", "'mine.toml'?"]),
        (".", ["folder", "mine.toml"]),
        ("mine.toml", ["mine.toml", "UTF-8"]),
    ],
)
def test_a_file_that_cannot_be_read_is_refused(name, words):
    Path("mine.toml").write_text(GOOD, encoding="utf-16")
    assert_refused(CliRunner().invoke(app, ["run", name]), *words)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("    rate = 0.1\n" + STEP, ["law.py", "rate: float = 0.1"]),
        ("    rate: float\n" + STEP, ["controllers.a.rate", "required"]),
        ('    rate: "flaot" = 1\n' + STEP, ["type is not defined"]),
        ("    log: bool = True\n" + STEP, ["named `log`"]),
        ("    def __init__(self): pass\n" + STEP, ["no `__init__`"]),
        ("    def start(self, loop): pass\n" + STEP, ["`start` must return a dict"]),
        ("    def start(self): return {}\n" + STEP, ["start(self, loop)"]),
        ("    def strat(self, loop): return {}\n" + STEP, ["`strat`", "start(self, loop)"]),
        ("    def start(self, loop): self.w = 1\n" + STEP, ["dict(w=...)", "law.py, line 3"]),
        ("    def step(s): pass\n", ["step(s, io)"]),
        ("    def step(s, io): return io.r[0] - io.y[0]\n", ["io.u[0] = "]),
        ("    def control(s, io): pass\n", ["needs a method", "step(s, io)"]),
    ],
)
def test_a_badly_declared_law_is_refused(body, words):
    assert_refused(run_law(body), "case.toml", "controllers.a", *words)


def test_a_law_must_be_a_controller():
    assert_refused(run_law(STEP, base="object"), "class Law(nncontrol.Controller):")


@pytest.mark.parametrize(
    ("reference", "words"),
    [("law.py", ["my_law.py:MyLaw"]), ("lw.py:Law", ["'law.py'?"]), ("law.py:Lw", ["'Law'?"])],
)
def test_a_law_that_is_not_there_is_refused(reference, words):
    Path("law.py").write_text("class Law: pass\n")
    result = run(GOOD.replace('type = "pid"', f'python = "{reference}"'))
    assert_refused(result, "controllers.a.python", *words)


@pytest.mark.parametrize(
    ("body", "line", "error"),
    [
        ("    def step(s, io)\n", 3, "SyntaxError"),
        (STEP + "import no_such_module\n", 5, "ModuleNotFoundError"),
        (STEP + "raise SystemExit(0)\n", 5, "SystemExit"),
        ("    def start(self, loop):\n        return 1 / 0\n" + STEP, 4, "ZeroDivisionError"),
        ("    def step(s, io):\n        io.u[3] = 1.0\n", 4, "IndexError"),
    ],
)
def test_a_mistake_in_python_gives_a_traceback_to_its_line_alone(body, line, error):
    result = run_law(body)
    assert result.exit_code == 3
    assert f'law.py", line {line}' in result.stderr
    assert error in result.stderr
    assert result.stderr.count('File "') == 1
