"""Makes the benchmark quick and its times known: everything runs once and "takes" 2 ms."""

from gradview.bench import ceilings, runner, stopwatch, sweep


def _once(launch, wait):
    launch()
    wait()
    return [2.0]


def stop_the_clock(monkeypatch):
    monkeypatch.setattr(ceilings, "_COPY_BYTES", 2**16)
    for module in (stopwatch, ceilings):
        monkeypatch.setattr(module, "batches_ms", _once)
    for module in (runner, sweep):
        monkeypatch.setattr(module, "peer_for", lambda *_, **__: None)
