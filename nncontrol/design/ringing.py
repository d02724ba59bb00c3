"""Two signs that a loop is ringing. The first is quick; the second needs no model."""

from nncontrol.blocks.state import Component, fixed

LONGEST_SWING = 3.0
"""In response times. A slower swing is a load's, or comes of too little gain."""


class Opposition(Component):
    """Notices that two signals have lately had opposite signs, by their running correlation."""

    def __init__(self, pace: float) -> None:
        self.pace: float = fixed(pace)
        self.ab, self.aa, self.bb = 0.0, 1e-12, 1e-12

    def holds(self, a: float, b: float) -> bool:
        self.ab += self.pace * (a * b - self.ab)
        self.aa += self.pace * (a * a + 1e-12 - self.aa)
        self.bb += self.pace * (b * b + 1e-12 - self.bb)
        return self.ab < 0 and self.ab**2 > 0.5 * self.aa * self.bb


class Swings(Component):
    """Notices a signal that keeps changing sign, quickly and without dying away."""

    def __init__(self, pace: float) -> None:
        self.longest: float = fixed(LONGEST_SWING / pace)
        self.peak, self.last_peak, self.age, self.count = 0.0, 0.0, 0.0, 0.0

    def size(self, value: float) -> float:
        """The last swing's peak if it does, and else 0."""
        self.age += 1
        if value * self.peak < -0.3 * self.peak**2:
            lasts = self.age < self.longest and abs(self.peak) > 0.4 * abs(self.last_peak)
            self.count = self.count + 1 if lasts else 0.0
            self.last_peak, self.peak, self.age = self.peak, value, 0.0
        elif abs(value) > abs(self.peak):
            self.peak = value
        elif self.age > self.longest:
            self.peak, self.count, self.age = 0.0, 0.0, 0.0
        return abs(self.last_peak) if self.count >= 3 else 0.0
