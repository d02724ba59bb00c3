"""What stands round the plant: actuator, sensor, disturbances and events; and stepping by hand."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import nncontrol
from nncontrol import InputError, Plant
from nncontrol.controllers import PID, OpenLoop

LAG = Plant(tf="K*exp(-L*s)/(T*s + 1)", params={"K": 1, "L": 0, "T": 1})


def response(plant, u=1, controller=None, **settings):
    settings = {"dt": 0.1, "steps": 40} | settings
    return nncontrol.simulate(plant, controller or OpenLoop(), reference=u, **settings)


def lag_step(t):
    return 1 - np.exp(-np.maximum(t, 0))


@pytest.mark.parametrize(
    ("hardware", "demand", "applied"),
    [
        ({"limits": [-1, 2]}, [3, 0.5, -3], [2, 0.5, -1]),
        ({"limits": [0, np.inf]}, [1e6, -1], [1e6, 0]),
        ({"rate_limit": 2}, [3, 3, 3, -3, 1.5], [1, 2, 3, 2, 1.5]),
        ({"rate_limit": 2, "initial": {"u": 5}}, [0, 0], [4, 3]),
        ({"rate_limit": 2, "limits": [0, 1.5]}, [9, 9, 9, 0], [1, 1.5, 1.5, 0.5]),
        ({"dead_zone": 1}, [0.5, -1, 3, -1.5], [0, 0, 2, -0.5]),
        ({"backlash": 2}, [0.5, 3, 2, 1, 0, -3, -1], [0, 2, 2, 2, 1, -2, -2]),
        ({"input_quantisation": 0.5}, [0.2, 0.3, -0.3, 1.1], [0, 0.5, -0.5, 1]),
        # 9 is limited to 4.4, rounded to 4, loses 0.25 in the dead zone and 0.5 in the gap.
        (
            {"limits": [0, 4.4], "input_quantisation": 1, "dead_zone": 0.25, "backlash": 1},
            [9, 9],
            [3.25, 3.25],
        ),
    ],
)
def test_actuator(hardware, demand, applied):
    run = response(Plant(tf="2/s", **hardware), np.array(demand), dt=0.5, steps=len(demand))
    assert list(run.u) == applied
    assert list(run["u_demand"]) == demand
    assert_allclose(np.diff(run.y), applied[:-1])


def test_each_input_has_its_own_hardware():
    plant = Plant(tf=[["1/s", 0], [0, "1/s"]], limits=[[0, 1], [-5, 5]], dead_zone=[0, 2])
    assert list(response(plant, [9, -9], compiled=False).u[0]) == [1, -3]


def test_the_disturbance_is_added_after_the_limits():
    run = response(Plant(tf="1/(s + 1)", limits=[0, 1]), 5, disturbance="2*step(t - 1)")
    assert_array_equal(run.u, 1)
    assert_allclose(run.y, lag_step(run.t) + 2 * lag_step(run.t - 1), atol=1e-12)


def test_computing_delay_is_dead_time_in_whole_samples():
    late = response("1/(s + 1)", controller=PID(kp=2), computing_delay=3)
    assert list(late.u[:4]) == [0, 0, 0, 2]
    assert_allclose(late.y, response("exp(-0.3s)/(s + 1)", controller=PID(kp=2)).y)


def test_the_controller_sees_noise_and_the_metrics_do_not():
    run = response(LAG, controller=PID(kp=2), noise=0.1, steps=5000)
    noise = run["y_measured"] - run.y
    assert (noise.mean(), noise.std()) == pytest.approx((0, 0.1), abs=0.005)
    assert_allclose(run.u, 2 * (1 - run["y_measured"]), atol=1e-12)
    assert run.metrics["iae"] == pytest.approx(0.1 * np.abs(1 - run.y).sum())


def test_noise_follows_the_seed_and_is_the_same_for_each_controller():
    def noises(seed):
        runs = response(LAG, controller={"a": PID(kp=1), "b": OpenLoop()}, noise=1, seed=seed)
        return [run["y_measured"] - run.y for run in runs.values()]

    assert_allclose(*noises(1))
    assert_array_equal(noises(1), noises(1))
    assert not np.allclose(noises(1), noises(2))


def test_the_sensor_rounds_after_the_noise():
    run = response(Plant(tf="1/(s + 1)", output_quantisation=0.25), noise=0.1)
    unrounded = response("1/(s + 1)", noise=0.1)["y_measured"]
    assert_allclose(run["y_measured"], np.round(unrounded * 4) / 4)


@pytest.mark.parametrize("solver", ["auto", "rk4", "LSODA"])
def test_a_change_of_gain_does_not_make_the_output_jump(solver):
    plant = LAG.model_copy(update={"solver": solver})
    run = response(plant, events=[{"at": 1, "set": {"K": 3}}], compiled=False)
    assert_allclose(run.y, lag_step(run.t) + 2 * lag_step(run.t - 1), atol=2e-6)


def test_events_accumulate_in_order_of_time_from_the_next_sample():
    events = [{"at": 1.91, "set": {"T": 0.5}}, {"at": 0, "set": {"K": 2}}]
    run = response(LAG, events=events)
    assert_allclose(run.y, 2 * lag_step(run.t + np.maximum(run.t - 2, 0)), atol=1e-12)


@pytest.mark.parametrize("solver", ["auto", "DOP853"])
@pytest.mark.parametrize(
    ("before", "after", "steps"),
    [(0.1, 1.25, {0.6: 1, 1: -1, 1.75: 1}), (1.25, 0.1, {1: 1})],
)
def test_a_change_of_dead_time_moves_along_the_same_past_inputs(before, after, steps, solver):
    plant = Plant(tf="exp(-L*s)/(s + 1)", params={"L": before}, solver=solver)
    run = response(plant, [[0.5, 1]], events=[{"at": 1, "set": {"L": after}}])
    expected = sum(size * lag_step(run.t - time) for time, size in steps.items())
    assert_allclose(run.y, expected, atol=1e-8)


def test_kicks_add_to_the_state_before_it_is_measured():
    events = [{"at": 1, "kick": {"y'": 2}}, {"at": 1, "kick": {"y": 1}}]
    run = response(Plant(ode="y'' = u - y"), 0, events=events, compiled=False)
    assert_allclose(run.y, (run.t >= 1) * (np.cos(run.t - 1) + 2 * np.sin(run.t - 1)), atol=1e-12)


def test_a_kick_moves_a_transfer_functions_output_and_not_its_slope():
    run = response("1/(s + 1)^2", 0, events=[{"at": 0, "kick": {"y": 1}}], compiled=False)
    assert_allclose(run.y, (1 + run.t) * np.exp(-run.t))


def test_an_event_after_the_end_is_reported(caplog):
    response(LAG, events=[{"at": 99, "set": {"K": 2}}])
    assert "t = 99 is after the end" in caplog.text


@pytest.mark.parametrize(
    ("event", "message"),
    [
        ({}, "needs `set"),
        ({"set": {"k": 2}}, "events.0.set.k: .* Did you mean 'K'"),
        ({"set": {"L": -1}}, "before it is known"),
        ({"set": {"T": 0}}, "infinite or undefined"),
        ({"kick": {"x2": 1}}, "events.0.kick.x2: the plant has no such state"),
    ],
)
def test_bad_events_are_refused_before_the_run(event, message):
    with pytest.raises(InputError, match=message):
        nncontrol.Scenario(plant=LAG, dt=0.1, steps=20, events=[{"at": 1, **event}])


def test_an_event_cannot_raise_the_order():
    plant = Plant(tf="1/(T*s + 1)", params={"T": 0})
    with pytest.raises(InputError, match="order"):
        response(plant, events=[{"at": 1, "set": {"T": 1}}])


@pytest.mark.parametrize(
    "hardware", [{"limits": [1, -1]}, {"limits": [[0, 1]] * 2}, {"backlash": [1, 2]}]
)
def test_hardware_that_does_not_fit_is_refused(hardware):
    with pytest.raises(InputError, match=f"plant.{next(iter(hardware))}"):
        response(Plant(tf="1/s", **hardware))


def test_stepping_by_hand():
    stepper = nncontrol.start("1/(s + 1)", dt=0.1, steps=3)
    assert (stepper.t, stepper.y) == (0, 0)
    outputs = [stepper.step(1) for _ in range(3)]
    assert_allclose(outputs, [0.095163, 0.181269, 0.259182], atol=1e-6)
    assert_array_equal(outputs, response("1/(s + 1)", steps=4).y[1:])
    assert stepper.done
    with pytest.raises(InputError, match="the run is over"):
        stepper.step(1)


def test_single_steps_give_the_bits_of_a_whole_run():
    settings = {
        "plant": LAG.model_copy(update={"limits": (-1, 1.5), "backlash": 0.1}),
        "controller": PID(kp=2, ki=1),
        "events": [{"at": 1, "set": {"L": 0.25}, "kick": {"y": 1}}],
        **{"reference": 1, "disturbance": "sin(t)", "noise": 0.1, "dt": 0.1, "steps": 30},
    }
    stepper, whole = nncontrol.start(**settings), nncontrol.simulate(**settings)
    for _ in range(15):
        stepper.step()
    halfway, finished = stepper.run(), stepper.finish()
    assert_array_equal(halfway.y, whole.y[:15])
    assert_array_equal([finished.y, finished.u], [whole.y, whole.u])


def test_an_input_by_hand_replaces_the_controllers_and_is_limited():
    stepper = nncontrol.start(Plant(tf="1/s", limits=[-3, 3]), PID(kp=0.5), dt=1, steps=5)
    assert [stepper.step(9), stepper.step()] == [3, 1.5]


def test_a_reference_model_is_what_the_run_is_scored_against():
    run = response("1/(s + 1)", reference_model="9/(s + 3)^2")
    wanted = 1 - (1 + 3 * run.t) * np.exp(-3 * run.t)
    assert_allclose(run["y_ref"], wanted, atol=1e-12)
    assert run.metrics["iae"] == pytest.approx(0.1 * np.abs(wanted - run.y).sum())


def test_one_reference_model_serves_each_channel():
    plant = Plant(tf=[["1/s", 0], [0, "1/s"]])
    run = response(plant, [1, 2], reference_model="1/(s + 1)", compiled=False)
    assert_allclose(run["y_ref"], np.outer(lag_step(run.t), [1, 2]), atol=1e-12)


def test_a_state_written_by_hand_is_measured():
    stepper = nncontrol.start("1/(s + 1)", dt=0.1, steps=3)
    stepper.plant.x[0] = 5
    assert stepper.y == 5
    assert stepper.step(0) == pytest.approx(5 * np.exp(-0.1))
    assert stepper.run().y[0] == 5
