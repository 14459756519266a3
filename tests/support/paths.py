"""Files of the checkout, and beside it."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"
EXAMPLES = ROOT / "examples"
TEXTBOOK = EXAMPLES / "alarm.phc", EXAMPLES / "holmes.phc"
