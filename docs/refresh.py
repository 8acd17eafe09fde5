"""Write the models' declared equations into the task pages: python docs/refresh.py"""

import re
from pathlib import Path

import cohortfit as cf

PAGES = sorted(Path(__file__).with_name("tasks").glob("*.md"))
# A block opens with "text MODEL", or with "text MODEL less OTHER" for only the lines that differ.
BLOCK = re.compile(r"^(```text (\S+)(?: less (\S+))?)\n.*?^```", re.M | re.S)


def lines(model):
    return cf.get("model", model).equations.splitlines() if model else []


def block(found):
    opening, model, other = found.groups()
    return "\n".join([opening, *(each for each in lines(model) if each not in lines(other)), "```"])


def refreshed(text):
    return BLOCK.sub(block, text)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(refreshed(page.read_text("utf-8")), "utf-8")
