"""What happens in each place. Levels are relative to a pink bed; noises.csv sets the colour."""

import numpy as np

from corrupt.audio.clip import Samples
from corrupt.core.seeds import Dice
from corrupt.synthetic.loops import (
    SECONDS,
    at_level,
    drone,
    passes,
    pink,
    place,
    reverberate,
    scatter,
    swell,
)
from corrupt.synthetic.sources import chatter, clink, knock, note


def street_traffic(dice: Dice) -> Samples:
    """Cars go by, each with tyres and an engine, over the hum of the town. Now and then, a horn."""
    engines = _engine(dice.under("engines"), 55, n_harmonics=16, revving_db=1.5)
    cars = (pink(dice.under("tyres"), 150) + 0.5 * engines) * passes(dice, count=4, seconds=1.6)
    horn = note(dice.uniform("horn", 380, 500), seconds=0.35, decay_s=2, rolloff=0.6)
    bumps = _knocks(dice.under("bumps"), 2500, decay_s=0.03, count=14)
    incidents = at_level(scatter(dice, [horn], 2, 6), -11) + at_level(bumps, -9)
    return at_level(pink(dice) * swell(dice, 3, 1), 0) + at_level(cars, 2) + incidents


def metro_interior(dice: Dice) -> Samples:
    """The roar of the tunnel, the motors' whine, and wheels that beat on rail joints."""
    roar = pink(dice) * swell(dice, 0.3, 1.7)
    motors = _engine(dice.under("motors"), 330, n_harmonics=5, revving_db=0.6)
    return roar + at_level(motors, -15) + at_level(_rail_joints(dice, 1200), -4.5)


def shopping_square(dice: Dice) -> Samples:
    """Distant voices and footsteps between house fronts, over the rumble of the town."""
    steps = _knocks(dice.under("steps"), 2500, decay_s=0.012, count=60)
    people = chatter(dice, n_talkers=6, spread_db=12) + at_level(steps, -9)
    return pink(dice) * swell(dice, 0.5, 1.7) + at_level(reverberate(dice, people, 0.9, 0), -1)


def airplane_interior(dice: Dice) -> Samples:
    """Steady airflow, with the tones of two engines that beat against each other."""
    shaft_hz = dice.uniform("shaft", 76, 82)
    left, right = (_engine(dice.under(side), shaft_hz, 5, revving_db=0.02) for side in "lr")
    turbine = _engine(dice.under("turbine"), 1530, n_harmonics=2, revving_db=0.01)
    return pink(dice) * swell(dice, 2, 0.5) + at_level(left + right, -9) + at_level(turbine, -19)


def train_pass(dice: Dice) -> Samples:
    """A long train sounds its horn and rolls by, with the clatter of each bogie."""
    horn_hz = dice.uniform("horn", 290, 330)
    chord = [note(horn_hz * ratio, seconds=1.6, decay_s=5, rolloff=0.5) for ratio in (1, 1.2, 1.5)]
    horn = place(chord, [dice.uniform("when", 0, SECONDS)] * len(chord), 1)
    rolling = pink(dice) * swell(dice, 3, 0.6) + at_level(_rail_joints(dice, 1500), -9)
    return rolling * passes(dice, count=1, seconds=9) + at_level(horn, -11)


def bus_interior(dice: Dice) -> Samples:
    """A diesel that revs, fittings that rattle, a passenger or two and the stop bell."""
    road = at_level(pink(dice) * swell(dice, 0.6, 2.2), 0)
    diesel = _engine(dice.under("diesel"), 32, n_harmonics=8, revving_db=1.5)
    rattles = _knocks(dice.under("rattles"), 3000, decay_s=0.04, count=24)
    bell = note(dice.uniform("bell", 480, 560), seconds=1.5, decay_s=0.6, rolloff=1.5)
    cabin = at_level(chatter(dice, n_talkers=1.2, spread_db=10), -3) + at_level(rattles, -6)
    return road + at_level(diesel, -4) + cabin + at_level(scatter(dice, [bell], 1, 0), -14)


def restaurant(dice: Dice) -> Samples:
    """Talk at the nearby tables, cutlery and plates, in a lively room."""
    cutlery = scatter(dice.under("cutlery"), [clink(dice.under(n)) for n in range(16)], 70, 20)
    plates = _knocks(dice.under("plates"), 1200, decay_s=0.02, count=30)
    room = chatter(dice, n_talkers=5, spread_db=14) + at_level(cutlery, -5) + at_level(plates, -11)
    return at_level(pink(dice), -9) + reverberate(dice, room, 0.5, -1) * swell(dice, 0.4, 1.5)


def crowd_talking(dice: Dice) -> Samples:
    """Many people talk at once in a hall."""
    crowd = reverberate(dice, chatter(dice, n_talkers=14, spread_db=24), 0.8, -4)
    return at_level(pink(dice), -12) + crowd * swell(dice, 0.3, 1.5)


def _engine(dice: Dice, pitch_hz: float, n_harmonics: int, revving_db: float) -> Samples:
    return drone(dice, pitch_hz * swell(dice, 0.25, revving_db), n_harmonics)


def _knocks(dice: Dice, centre_hz: float, decay_s: float, count: int) -> Samples:
    sounds = [knock(dice.under(n), centre_hz, decay_s) for n in range(6)]
    return scatter(dice, sounds, count, spread_db=20)


def _rail_joints(dice: Dice, centre_hz: float) -> Samples:
    """Two bogies of two axles each cross every joint."""
    n_joints = dice.integer("joints", 14, 20)
    starts_s = np.add.outer(np.arange(n_joints), [0, 0.12, 0.42, 0.54]) * SECONDS / n_joints
    wheels = [knock(dice.under("wheel", n), centre_hz, decay_s=0.04) for n in range(7)]
    return place(wheels, starts_s.ravel() + dice.uniform("first joint"), 1)
