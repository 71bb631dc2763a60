"""The tensors that a list of steps needs at one time, found without the scheduler's help."""


def live_sets(steps, given=()):
    """For each step: what has been given or written so far, and is used by it or a later one."""

    def live_at(at):
        later = {name for step in steps[at:] for name in step.names.values()}
        return {*given, *(name for step in steps[: at + 1] for name in step.written)} & later

    return [live_at(at) for at in range(len(steps))]
