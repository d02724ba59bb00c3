"""Metrics and requirements, against closed forms and python-control."""

import math

import control
import numpy as np
import pytest

import nncontrol
from nncontrol import PID, Event, OpenLoop, Plant

LAG = Plant(tf="K/(s + 1)", params={"K": 1})
SHAPE = ("rise_time", "settling_time", "overshoot", "undershoot")


def run(plant=LAG, controller=None, **settings):
    settings = {"reference": 1, "dt": 0.01, "duration": 20} | settings
    return nncontrol.simulate(plant, controller or OpenLoop(), **settings)


def outcomes(found):
    return {check.name: (check.passed, check.measured) for check in found.requirements}


def test_totals_are_geometric_sums():
    metrics, q = run(dt=0.1, duration=60).metrics, math.exp(-0.1)  # e(k) = q^k
    assert metrics.iae == metrics["iae"] == pytest.approx(0.1 / (1 - q))
    assert metrics.ise == pytest.approx(0.1 / (1 - q**2))
    assert metrics.itae == pytest.approx(0.01 * q / (1 - q) ** 2)
    assert metrics.rmse == pytest.approx(math.sqrt(1 / (1 - q**2) / 601))
    assert metrics.max_error == 1


def test_control_effort_and_time_at_a_limit():
    limited = Plant(tf="1/(s + 1)", limits=[-1, 2])
    levels = [[0, 1], [1, 5], [3, -4], [4, 0]]  # u is 1, 2, -1 and 0
    metrics = run(limited, reference=levels, dt=0.1).metrics
    assert metrics.control_variation == 1 + 3 + 1
    assert metrics.control_effort == pytest.approx(1 + 2 * 4 + 1)
    assert metrics.saturation_time == pytest.approx(3)


def test_noise_is_not_scored():
    assert run(noise=0.5).metrics == run().metrics


def test_a_lag_rises_and_settles_between_samples():
    (step,) = run(dt=0.1).metrics.steps
    assert step.rise_time == pytest.approx(math.log(9), abs=2e-3)
    assert step.settling_time == pytest.approx(math.log(50), abs=2e-3)
    assert (step.at, step.overshoot, step.undershoot) == (0, 0, 0)


@pytest.mark.parametrize(
    ("numerator", "denominator"), [([1], [1, 0.6, 1]), ([-2, 1], [1, 1, 1]), ([-3], [1, 1.4, 1])]
)
def test_a_step_agrees_with_python_control(numerator, denominator):
    system = control.tf(numerator, denominator)
    (step,) = run(system, duration=60).metrics.steps
    info = control.step_info(system, np.arange(0, 60, 0.005))
    expected = [info[key] for key in ("RiseTime", "SettlingTime", "Overshoot", "Undershoot")]
    assert [step[key] for key in SHAPE] == pytest.approx(expected, abs=0.01)
    assert step.steady_state_error == pytest.approx(abs(1 - system.dcgain()), abs=1e-6)


def test_a_negative_final_value():
    plant = "(3.32s^2 - 162.8)/(s^4 + 24.56s^3 + 186.5s^2 + 457.8s + 116.2)"
    (step,) = run(plant, duration=60).metrics.steps
    assert step.final_value == pytest.approx(-1.401033, abs=1e-6)
    assert [step[key] for key in SHAPE] == pytest.approx([7.704, 14.131, 0, 0.695], abs=2e-3)


@pytest.mark.parametrize("plant", ["1/(s^2 + s)", "1/(s^2 + 1)"])
def test_a_response_that_never_settles_has_no_figures(plant):
    (step,) = run(plant).metrics.steps
    assert [step[key] for key in (*SHAPE, "steady_state_error")] == [None] * 5


def test_steps_from_a_level_are_like_the_step_from_rest():
    levels = [[0, 1], [30, 0.4], [60, 1]]
    first, *later = run(controller=PID(kp=1, ki=4), reference=levels, duration=90).metrics.steps
    assert [step.at for step in later] == [30, 60]
    assert first.overshoot > 10
    for step in later:
        assert [step[k] for k in SHAPE] == pytest.approx([first[k] for k in SHAPE], abs=1e-6)


@pytest.mark.parametrize(
    ("reference", "times"),
    [
        (0, []),
        ("sin(t) + 1", []),
        ("step(t - 3)", [3]),
        ([[0, 1], [5, 1], [10, 2]], [0, 10]),
        ([[0, 1], [20, 2]], [0]),  # the last sample has no response
        ("mod(k, 2)", []),  # too many to be steps
    ],
)
def test_what_counts_as_a_step(reference, times):
    assert [step.at for step in run(reference=reference, dt=0.001).metrics.steps] == times


def test_a_start_that_differs_by_rounding_is_not_a_step():
    plant = Plant(ode="x' = u - x", output="x", initial={"x": 0.1 + 0.2})
    assert run(plant, reference=0.3).metrics.steps == []


def test_an_event_ends_a_step_and_has_figures_of_its_own():
    found = run(events=[Event(at=30, set={"K": 2})], duration=60).metrics
    (step,), (event,) = found.steps, found.events
    assert step.final_value == pytest.approx(1)
    assert (event.at, event.recovery_time) == (30, None)
    assert (event.max_error, event.iae) == pytest.approx((1, 29), abs=0.01)


def test_recovery_from_a_kick():
    plant = Plant(ode="x' = u - x", output="x")
    (event,) = run(plant, reference=0, events=[Event(at=5, kick={"x": 2})]).metrics.events
    assert event.max_error == 2
    assert event.recovery_time == pytest.approx(math.log(10), abs=1e-4)


def test_an_event_that_disturbs_nothing_is_recovered_from_at_once():
    events = [Event(at=50, set={"K": 1}), Event(at=60, set={"K": 2})]
    (event,) = run(reference=0.3, events=events, duration=60).metrics.events
    assert event.recovery_time == 0


def test_a_load_step_is_an_event_and_a_wave_is_not():
    assert [event.at for event in run(disturbance="step(t - 7)").metrics.events] == [7]
    assert run(disturbance="sin(t)").metrics.events == []


def test_a_reference_model_is_what_is_scored():
    metrics = run("2/(s + 1)", reference_model="2/(s + 1)").metrics
    assert metrics.iae == pytest.approx(0, abs=1e-12)
    assert metrics.steps[0].steady_state_error == pytest.approx(0, abs=1e-12)


def test_several_outputs_are_summed_and_the_worst_is_required():
    plant = Plant(tf=[["1/(s + 1)", 0], [0, "1/(2s + 1)"]])
    found = run(plant, reference=[1, -3], duration=40, require={"rise_time": 3, "iae": 8})
    assert [step.output for step in found.metrics.steps] == [1, 2]
    assert outcomes(found) == {
        "rise_time": (False, pytest.approx(2 * math.log(9), abs=1e-3)),
        "iae": (True, pytest.approx(1 + 3 * 2, abs=0.03)),
    }


def test_a_limit_that_is_just_met_passes():
    found = run(require={"max_error": 1, "overshoot": np.int64(0), "verdict": "stable"})
    assert [check.passed for check in found.requirements] == [True, True, True]


@pytest.mark.parametrize(
    ("name", "reference"),
    [("overshoot", "sin(t)"), ("overshoot", [[0, 1], [19.5, 0]]), ("recovery_time", 1)],
)
def test_a_metric_with_no_value_fails(name, reference):
    assert outcomes(run(reference=reference, require={name: 1e9})) == {name: (False, None)}


def test_a_stopped_run_keeps_its_early_steps_but_passes_nothing():
    found = run(
        controller=PID(kp=2),
        events=[Event(at=10, set={"K": -50})],
        require={"iae": 1e300, "overshoot": 1e300},
    )
    assert 10 < found.stop.t < 20
    assert found.metrics.steps[0].final_value == pytest.approx(2 / 3)
    assert outcomes(found) == {"iae": (False, None), "overshoot": (False, None)}
