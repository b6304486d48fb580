"""Q-learning steps in the radio simulators, against the same loop on Taxi."""

import gymnasium
from harness import compare, measure

from linklearn.control.problems import RADIO_PROBLEMS
from linklearn.rl import exposed_mdp
from linklearn.rl.learners import Run, World
from linklearn.rl.tuning import Tuning

STEPS = 20_000_000


def timed(world):
    tuning = Tuning(steps=STEPS)
    return measure(lambda: Run(world, "q-learning", 0.99, tuning, 0).advance(), STEPS, 3)


if __name__ == "__main__":
    taxi = timed(World.simulating(exposed_mdp(gymnasium.make("Taxi-v4"))))
    for name, problem in RADIO_PROBLEMS.items():
        world = problem().world("q-learning", 0.99)
        compare(f"Q-learning steps on `{name}`", timed(world), "the same loop on Taxi", taxi)
