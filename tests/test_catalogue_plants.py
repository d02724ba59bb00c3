"""The built-in plants against check values worked out from their published equations."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import solve_ivp

import nncontrol
from nncontrol import Plant, catalogue
from nncontrol.controllers import PID, OpenLoop


def response(plant, u, **settings):
    return nncontrol.simulate(plant, OpenLoop(), reference=u, compiled=False, **settings)


def poles(plant, y, u):
    experiment = nncontrol.Scenario(plant=plant, dt=0.01, steps=1).experiment
    model = experiment.plant
    delays = model.delays(model.params)
    linear = model.linearised(np.array([y, 0.0]), np.array([u]), model.params, delays)
    return np.sort_complex(np.linalg.eigvals(linear.a))


@pytest.mark.parametrize("name", catalogue.entries("plants"))
def test_each_has_a_summary_and_then_its_source(name):
    summary, _, details = catalogue.find("plants", name).description.partition("\n\n")
    assert 0 < len(summary) <= 80
    assert details


def test_arm():
    assert_allclose(poles("arm", 0, 0), [-1 - 3j, -1 + 3j])
    held = response(Plant("arm", initial={"y": 0.7}), 10 * np.sin(0.7), dt=0.1, duration=1)
    assert_allclose(held.y, 0.7)


def pendulum(y, rate, u):
    length = 0.5 * (4 / 3 - 0.1 * np.cos(y) ** 2 / 1.1)
    f = (9.8 * np.sin(y) - 0.1 * 0.5 * rate**2 * np.cos(y) * np.sin(y) / 1.1) / length
    return f + np.cos(y) / (1.1 * length) * u


def wing_rock(y, rate, u):
    terms = [1, y, rate, abs(y) * rate, abs(rate) * rate, y**3]
    return u + np.dot([0.8, 0.2314, 0.6918, -0.6245, 0.0095, 0.0214], terms)


@pytest.mark.parametrize(("law", "start"), [(pendulum, np.pi / 60), (wing_rock, 0.0)])
def test_angle_and_measured_rate_follow_the_published_equation(law, start):
    run = response(law.__name__, -2, dt=0.1, duration=2)
    exact = solve_ivp(
        lambda t, x: [x[1], law(*x, -2)], (0, 2), [start, 0], t_eval=run.t, rtol=1e-11, atol=1e-12
    )
    assert_allclose([run.y, run["sensors"]], exact.y, atol=1e-6)


def test_levitation():
    assert_allclose(poles("levitation", 1, 1.4), [-2 - 2.408j, -2 + 2.408j], atol=1e-3)
    assert_allclose(response("levitation", 1.4 * 0.5**0.5, dt=0.01, steps=20).y, 0.5)
    assert list(response("levitation", [[0, 9], [0.01, -9]], dt=0.01, steps=2).u) == [4, 0]


def test_narendra2():
    assert_allclose(response("narendra2", 1, steps=5).y, [0, 1, 1, 2.166667, 2.510373], atol=1e-6)
    for start, end in [(0.49, 0), (0.5, 0.5), (0.51, 2)]:
        run = response(Plant("narendra2", initial={"y": start}), 0, steps=100)
        assert run.y[-1] == pytest.approx(end, abs=1e-6)


def test_narendra3_peaks_as_in_the_paper():
    run = response("narendra3", "sin(2*pi*k/25) + sin(2*pi*k/10)", steps=100)
    y, u = run.y[:-1], run.u[:-1]
    assert_allclose(run.y[1:], y / (1 + y**2) + u**3, atol=1e-12)
    assert np.abs(run.y).max() == pytest.approx(7.5, abs=0.3)


@pytest.mark.parametrize(("reference", "iae"), [([1, 0], [4.57, 16.76]), ([0, 1], [3.37, 32.51])])
def test_wood_berry_under_luybens_settings(reference, iae):
    gain = np.array([0.375, -0.075])
    pi = PID(kp=list(gain), ki=list(gain / [8.29, 23.6]))
    run = nncontrol.simulate("wood_berry", pi, reference=reference, dt=0.01, duration=300)
    assert_allclose(0.01 * np.abs(run.e).sum(axis=0), iae, atol=0.02)


def test_an_entry_can_be_changed_one_value_at_a_time():
    plant = Plant("arm", params={"K": 2}, limits=[-1, 1])
    assert plant.params == {"gravity": 10, "friction": 2, "K": 2}
    assert catalogue.find("plants", "arm").params["K"] == 1
    with pytest.raises(nncontrol.InputError, match="Did you mean 'arm'"):
        Plant("arms")
    with pytest.raises(nncontrol.InputError, match=r"params\.gravty"):
        response(Plant("arm", params={"gravty": 1}), 0, dt=0.1, steps=2)
