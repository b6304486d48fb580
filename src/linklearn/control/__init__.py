"""The control task. Importing it registers the radio problems with Gymnasium."""

import gymnasium

SLOTS_PER_EPISODE = 1000
"""The radio problems never end. Environments and learners start afresh after this many slots."""

for _name in ("Power", "Queues", "Harvesting"):
    gymnasium.register(
        f"linklearn/{_name}-v0",
        "linklearn.control.environment:make",
        max_episode_steps=SLOTS_PER_EPISODE,
        kwargs={"model": _name.lower()},
    )
