"""For a case that fails: what limits the design, and what each remedy does, by simulating it."""

from armwright.verification.remedies.advice import MOST_CASES as MOST_CASES
from armwright.verification.remedies.advice import Advice as Advice
from armwright.verification.remedies.advice import Remedy as Remedy
from armwright.verification.remedies.advice import advise as advise
from armwright.verification.remedies.advice import cure_line as cure_line
from armwright.verification.remedies.advice import first_cure as first_cure
from armwright.verification.remedies.symptoms import crossover as crossover
