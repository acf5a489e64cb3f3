"""docs/user/findings.md agrees with the table of rules and with their thresholds."""
import re

from harness import ROOT

MANUAL = (ROOT / "docs/user/findings.md").read_text()


def test_every_rule_is_listed_in_the_order_that_it_runs():
    rules = re.findall(r"^ +X\((\w+), ", (ROOT / "lib/findings/rules.h").read_text(), re.M)
    tables = MANUAL[MANUAL.index("## Files"):]
    assert rules and re.findall(r"^\| `(\w+)` \|", tables, re.M) == rules


def test_every_threshold_is_given_with_its_default():
    keys = (ROOT / "lib/config/sections/findings.h").read_text()
    defaults = set(re.findall(r'X\((?:INT|REAL), (\w+), "(.*?)"', keys))
    given = {(name, value.replace(",", ""))
             for name, value in re.findall(r"`(\w+)`\s(?:\(|\| )(\d[\d,.]*[KMG]?)", MANUAL)}
    assert defaults and given == defaults
