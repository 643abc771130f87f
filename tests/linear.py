"""Check that work grows in step with its input, whatever the machine's speed."""

import time

PARTS = 12
SLACK = 4  # linear work gives a ratio near 1, and quadratic work one near PARTS
ATTEMPTS = 4


def processor_time(work, inputs):
    start = time.process_time()
    for one in inputs:
        work(one)
    return time.process_time() - start


def assert_linear(work, make, size=36_000):
    """`make(size)` as one input may cost little more than the same amount in parts. A busy machine gets more tries."""
    part, whole = make(size // PARTS), make(size)
    work(part)  # patterns are compiled at first use
    ratios = []
    for _ in range(ATTEMPTS):
        ratios.append(processor_time(work, [whole]) / max(processor_time(work, [part] * PARTS), 1e-6))
        if ratios[-1] < SLACK:
            return
    raise AssertionError(f"The whole costs {min(ratios):.1f} times as much as its {PARTS} parts")
