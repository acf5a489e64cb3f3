"""The manual agrees with the table of rules and with their thresholds."""
import re

from harness import ROOT

MANUAL = (ROOT / "docs/reference/rules.md").read_text()
RULES = re.findall(r"^ +X\((\w+), ", (ROOT / "lib/findings/rules.h").read_text(), re.M)


def test_every_rule_is_listed_in_the_order_that_it_runs():
    tables = MANUAL[MANUAL.index("## Files"):]
    assert RULES and re.findall(r"^\| `(\w+)` \|", tables, re.M) == RULES


def test_every_rule_is_explained_to_users():
    first_cells = re.findall(r"^\| (`.*?) \|", (ROOT / "docs/user/findings.md").read_text(), re.M)
    assert sorted(re.findall(r"\w+", " ".join(first_cells))) == sorted(RULES)


def test_every_threshold_is_given_with_its_default():
    keys = (ROOT / "lib/config/sections/findings.h").read_text()
    defaults = set(re.findall(r'X\((?:INT|REAL), (\w+), "(.*?)"', keys))
    given = {(name, value.replace(",", ""))
             for name, value in re.findall(r"`(\w+)`\s(?:\(|\| )(\d[\d,.]*[KMG]?)", MANUAL)}
    assert defaults and given == defaults
