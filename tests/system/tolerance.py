"""The one way in which a test may be tried again: a sampled figure was outside its tolerance."""

import math

import crashes

repeats = []  # why the current test measured again; conftest.py puts these in the summary
active = []


class OutOfTolerance(Exception):
    pass


def within(what, value, low=-math.inf, high=math.inf):
    if not low <= value <= high:
        raise OutOfTolerance(f"{what} is {value:.4g}, not from {low:.4g} to {high:.4g}")


def near(what, value, truth, margin):
    within(what, value, truth - margin, truth + margin)


def measured(measure):
    """Calls `measure`, and once more if it raises OutOfTolerance. Any other failure is final."""
    assert not active, "measurements do not nest"
    active.append(measure)
    try:
        return measure()
    except OutOfTolerance as miss:
        crashes.check()
        if repeats:
            raise
        repeats.append(str(miss))
        return measure()
    finally:
        active.pop()
