"""References and disturbances in each of their forms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from nncontrol import InputError
from nncontrol.equations.signals import read_signals, sample_times


def read(given, channels=1, dt=0.1, steps=6, seed=0):
    return read_signals(given, channels, sample_times(dt, steps), dt, np.random.default_rng(seed))


@pytest.mark.parametrize(
    ("given", "values", "has_levels"),
    [
        (2, [2] * 6, True),
        (np.float32(2), [2] * 6, True),
        ("2", [2] * 6, True),
        ([[0, 1], [0.3, -1]], [1, 1, 1, -1, -1, -1], True),
        ([[0.15, 1], [99, 2]], [0, 0, 1, 1, 1, 1], True),
        (np.array([[0, 1], [0.3, -1]]), [1, 1, 1, -1, -1, -1], True),
        ("1 - 2step(t - 0.3)", [1, 1, 1, -1, -1, -1], True),
        ("(k >= 2)*(t < 0.4)", [0, 0, 1, 1, 0, 0], True),
        ("square(2*pi*t/0.2)", [1, -1, 1, -1, 1, -1], True),
        ("１０ｔ＋ｋ²", [0, 2, 6, 12, 20, 30], False),
        ("pi(t)/π", [0, 0.1, 0.2, 0.3, 0.4, 0.5], False),
        (lambda t: 10 * t, range(6), False),
        (np.arange(6), range(6), False),
    ],
)
def test_forms(given, values, has_levels):
    (signal,) = read(given)
    assert_allclose(signal.values, values)
    assert signal.piecewise_constant == has_levels


@pytest.mark.parametrize("given", [[[2.1, 1]], "step(t - 2.1)", "t >= 2.1"])
def test_a_step_on_a_sample_is_not_late_through_rounding(given):
    assert 3 * 0.7 < 2.1
    assert list(read(given, dt=0.7)[0].values) == [0, 0, 0, 1, 1, 1]


@pytest.mark.parametrize(
    ("given", "last"),
    [
        (3, [3, 3]),
        ([1, 2], [1, 2]),
        ([[0, 1], [0.2, 5]], [5, 5]),
        ([[[0, 1], [0.2, 5]], "2t"], [5, 1]),
        (np.arange(12).reshape(6, 2), [10, 11]),
    ],
)
def test_several_channels(given, last):
    assert [signal.values[-1] for signal in read(given, channels=2)] == last


def test_a_level_that_no_sample_sees_is_reported(caplog):
    read([[0, 1], [0.1, 2], [0.5, 3]])
    assert not caplog.text
    assert list(read([[0.11, 1], [0.12, 2]])[0].values) == [0, 0, 2, 2, 2, 2]
    assert "level from t = 0.11" in caplog.text


def test_derivatives_are_exact_and_zero_at_jumps():
    t = sample_times(0.1, 6)
    for text in ("sin(2t) + step(t - 0.2)", "sin(0.2k)"):
        (signal,) = read(text)
        assert_allclose(signal.derivative(1), 2 * np.cos(2 * t))
        assert_allclose(signal.derivative(2), -4 * np.sin(2 * t))
    assert read("sqrt(t)")[0].derivative(1)[0] == 0
    assert read([[0, 1], [0.2, 5]])[0].derivative(1) == 0
    assert_allclose(read(3 * t)[0].derivative(1), 3)


def test_random_signals_follow_the_seed_and_differ_by_channel():
    first, second = read("2rand - 1", channels=2, steps=5000)
    assert_array_equal(first.values, read("2rand - 1", steps=5000)[0].values)
    assert_allclose([first.values.min(), first.values.max()], [-1, 1], atol=0.01)
    assert abs(np.corrcoef(first.values, second.values)[0, 1]) < 0.05
    assert read("randn", steps=5000)[0].values.std() == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize(
    ("given", "advice"),
    [
        ([1, 2, 3], "3 entries for 1 channel"),
        ([], "0 entries"),
        (np.ones(5), "one for each step"),
        ([[2, 1], [1, 0]], "must rise"),
        ([[-1, 1]], "must rise"),
        ([[0, np.nan]], "must be finite"),
        ("1/(t - 0.2)", "inf at t = 0.2"),
        ("sin(wt)", "unknown name 'wt'"),
        ("1 - e^-t/5", "exponent ends"),
        ("r = 1", "unknown name 'r'"),
        (lambda t: [t, t], "is not a number"),
        (True, "is not a number"),
        ({"at": 1}, "is not a number"),
    ],
)
def test_what_is_not_a_signal_is_refused(given, advice):
    with pytest.raises(InputError, match=advice):
        read(given)
