"""The learners earn their keep, in the built-in scenarios and beside them."""

import numpy as np
import pytest

import nncontrol
from nncontrol import BPIdentifier, InputError, Plant, catalogue
from nncontrol.controllers import BPPID, PID, CMACControl, OpenLoop, RBFAdaptive


def late_error(run):
    return np.abs(run.e[len(run.e) * 3 // 4 :]).mean()


@pytest.mark.parametrize("name", catalogue.entries("scenarios"))
def test_every_built_in_scenario_runs_compiled_and_stable(name):
    for run in nncontrol.load(name).simulate().values():
        assert run.compiled
        assert run.stability.verdict == "stable"


@pytest.mark.parametrize(
    ("scenario", "learner", "share"),
    [
        ("four_lags", "pidnn", 0.35),
        ("heater", "pidnn", 0.7),
        ("heater", "bp_pid", 0.7),
        ("cubic_input", "bp_pid", 0.7),
        ("repeating_arm", "cmac", 0.1),
        ("rolling_wing", "rbf_adaptive", 0.2),
    ],
)
def test_learning_beats_the_pid_and_the_same_law_frozen(scenario, learner, share):
    runs = nncontrol.load(scenario).simulate()
    frozen = nncontrol.load(scenario, {f"controllers.{learner}.rate": 0}).simulate()[learner]
    assert late_error(runs[learner]) < share * min(late_error(runs["pid"]), late_error(frozen))


def test_pidnn_finds_the_factor_by_which_the_gain_fell():
    run = nncontrol.load("four_lags").simulate()["pidnn"]
    assert run.final_weights["factors"] == pytest.approx(4, rel=0.05)


def test_pidnn_rescues_a_loop_that_the_plant_makes_unstable():
    changes = {"reference": 1, "events.0.set.K": 4, "plant.limits": [-50, 50]}
    runs = nncontrol.load("heater", changes).simulate()
    assert late_error(runs["pid"]) > 1
    assert late_error(runs["pidnn"]) < 0.01


def test_loads_and_noise_do_not_move_the_gains():
    changes = {"reference": 1, "events": [], "disturbance": "0.3*square(t/30)", "duration": 20_000}
    run = nncontrol.load("heater", changes).simulate()["pidnn"]
    assert run.final_weights["factors"] == pytest.approx(1, abs=0.15)


def test_cmac_removes_a_proportional_loops_offset_on_steps():
    laws = {"p": PID(kp=4), "cmac": CMACControl(feedback=PID(kp=4))}
    runs = nncontrol.simulate("1/(s + 1)", laws, reference="square(t/4)", dt=0.05, duration=99)
    assert abs(runs["p"].e[-1]) == pytest.approx(0.2)
    assert abs(runs["cmac"].e[-1]) < 0.01


def test_the_rbf_network_converges_on_the_plants_own_dynamics():
    run = nncontrol.simulate("arm", RBFAdaptive(), reference="sin(t)", dt=0.01, duration=200)
    true = -10 * np.sin(run.y) - 2 * run["sensors"]
    assert np.abs(run["f_model"] - true)[-700:].max() < 0.02 * np.abs(true).max()
    assert run.asked == {"derivatives": 2}


@pytest.mark.parametrize(
    ("plant", "words"),
    [("1/(s + 1)^4", "relative degree"), ("(1 - s)/(s + 1)^2", "inverse response")],
)
def test_rbf_adaptive_refuses_plants_outside_its_theory(plant, words):
    with pytest.raises(InputError, match=words):
        nncontrol.simulate(plant, RBFAdaptive(), reference=1, dt=0.1, steps=10)


def watch(plant, reference="2rand - 1", steps=5000, **identifier):
    watchers = {"model": BPIdentifier(**identifier)}
    return nncontrol.simulate(
        plant, OpenLoop(), reference=reference, steps=steps, identifiers=watchers
    )


def test_the_identifier_finds_a_nonlinear_plants_jacobian():
    run = watch("narendra3", "4rand - 2", steps=20_000)
    true = 3 * run.u[-1001:-1] ** 2
    assert (run.y - run["y_model"])[-1000:].std() < 0.15 * run.y.std()
    assert np.abs(run["jacobian"][-1000:] - true).mean() < 0.25 * true.mean()


def test_the_identifier_allows_for_dead_time_and_units():
    run = watch(Plant(difference="y(k+1) = 0.5y(k) - 2e6*u(k-7)"), "(2rand - 1)/1000")
    assert run["jacobian"][-1000:].mean() == pytest.approx(-2e6, rel=0.03)


def test_the_prediction_is_made_before_the_output_is_seen():
    settings = {"reference": "rand", "steps": 60, "identifiers": {"model": BPIdentifier()}}
    kick = [nncontrol.Event(at=50, kick={"y": 5})]
    plain, kicked = (
        nncontrol.simulate("narendra3", OpenLoop(), events=events, **settings)
        for events in ([], kick)
    )
    assert kicked["y_model"][50] == plain["y_model"][50]
    assert kicked["y_model"][51] != plain["y_model"][51]


def test_an_identifier_that_diverges_stops_the_run_by_name():
    run = watch("narendra3", rate=20.0)
    assert run.stop.signal.startswith(("model.", "y_model"))
    assert run.stability.verdict == "unstable"


def test_a_controller_can_use_a_named_identifier():
    def run(choice):
        watchers = {"quick": BPIdentifier(), "frozen": BPIdentifier(rate=0)}
        settings = {"reference": "2 + square(k/20)", "steps": 1500, "identifiers": watchers}
        return nncontrol.simulate("narendra3", BPPID(identifier=choice), **settings)

    quick, frozen = run("quick"), run("frozen")
    assert {"quick.y_model", "frozen.y_model", "quick.jacobian"} <= set(quick.signals)
    assert not np.allclose(quick.u, frozen.u)
    with pytest.raises(InputError, match="Did you mean 'quick'"):
        run("quik")


@pytest.mark.parametrize("learner", ["pidnn", "bp_pid"])
def test_more_dead_time_is_not_mistaken_for_less_gain(learner):
    plant = {"tf": "exp(-L*s)/((10s + 1)(3s + 1))", "params": {"L": 2}}
    changes = {"plant": plant, "events.0.set": {"L": 5}, "duration": 5000}
    runs = nncontrol.load("heater", changes).simulate()
    assert late_error(runs[learner]) < 1.3 * late_error(runs["pid"])


def test_noise_does_not_set_rbf_adaptive_cycling_on_a_plant_with_dead_time():
    plant = "exp(-2s)/((10s + 1)(3s + 1))"
    run = nncontrol.simulate(plant, RBFAdaptive(), reference=1, noise=0.01, dt=0.5, duration=5000)
    assert late_error(run) < 0.01


def test_cmac_runs_beside_a_learning_feedback():
    law = CMACControl(feedback=nncontrol.PIDNN())
    run = nncontrol.simulate("1/(s + 1)", law, reference=1, dt=0.1, steps=200, compiled=False)
    assert run.y[-1] == pytest.approx(1)


@pytest.mark.parametrize("learner", [nncontrol.PIDNN, BPPID])
def test_tracking_better_than_the_nominal_loop_is_not_given_up(learner):
    spring = Plant(ode="1.5y'' + 0.8y' + 4y + 30y^3 = u")
    laws = {"pid": PID(), "learner": learner()}
    runs = nncontrol.simulate(spring, laws, reference="0.4sin(1.5t)", dt=0.02, duration=60)
    assert late_error(runs["learner"]) < 1.1 * late_error(runs["pid"])


def test_a_ringing_loop_is_rescued_on_a_smooth_reference_too():
    changes = {"reference": "sin(t/15)", "events.0.set.K": 4, "plant.limits": [-50, 50]}
    runs = nncontrol.load("heater", changes | {"duration": 2000}).simulate()
    assert late_error(runs["pid"]) > 1
    assert late_error(runs["pidnn"]) < 0.3


@pytest.mark.parametrize("seed", range(3))
def test_bp_pid_does_not_burst_after_its_dead_time_triples(seed):
    plant = Plant(tf="exp(-L*s)/((10s + 1)(3s + 1))", params={"L": 2})
    settings = {"reference": "square(0.03t)", "dt": 0.5, "duration": 3000, "seed": seed}
    events = [nncontrol.Event(at=200, set={"L": 6})]
    runs = nncontrol.simulate(plant, {"pid": PID(), "bp": BPPID()}, events=events, **settings)
    assert runs["bp"].metrics.iae < 1.5 * runs["pid"].metrics.iae
