"""Generate the screenshots in docs/ from the real app, after ten weeks of study by a simulated learner.

python benchmarks/screenshots.py
"""

import asyncio
import math
import random
import re
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import flashmt
from flashmt import shipped
from flashmt.tui.app import FlashmtApp

DOCS_DIRECTORY = Path(__file__).parents[1] / "docs"
TERMINAL_SIZE = (100, 36)
STUDY_DAY_COUNT = 70
FILE_NAMES_BY_DECK = {"French": "french.csv", "German": "german.tsv", "Spanish": "spanish.csv"}
# Each key sequence starts from the screen on which the previous one ended.
KEYS_BY_SCREENSHOT = {
    "decks": ["down", "down"],
    "study": ["enter", "space", "3", "space", "3", "space", "3", "space"],
    "card": ["b", *"la casa", "down", "i"],
    "schedule": ["c"],
    "stats": ["t"],
    "goal": ["d", "g"],
    "browse": ["escape", "b", *"tag:verb", "down", "down"],
}


def simulate_study(data_directory, end_time):
    """Study until `end_time`. A pass multiplies a card's memory time scale by 2.5, and a lapse by 0.5."""
    rng = random.Random(1)
    now = end_time - timedelta(STUDY_DAY_COUNT)
    memory_by_card_id = {}
    with flashmt.open(data_directory, clock=lambda: now) as collection:
        learner = collection.learner("learner")
        for deck, file_name in FILE_NAMES_BY_DECK.items():
            collection.import_file(shipped.DECKS / file_name, deck)
        for tag in "noun", "verb":
            collection.notes.move(learner.find(f"deck:Spanish tag:{tag}"), f"Spanish::{tag.title()}s")
        learner.set_goal("Spanish", recall=0.93, new_per_day=6)
        learner.set_goal("German", minutes=4)
        learner.set_goal("French", exam=end_time.date() + timedelta(24), minutes=2)
        for day in range(STUDY_DAY_COUNT):
            is_study_day = day > 45 or day % 9 != 8
            while is_study_day and (card := learner.next_card()):
                last_day, scale_days = memory_by_card_id.get(card.id, (None, rng.lognormvariate(1, 0.8)))
                recall = 0.3 if last_day is None else math.pow(1 + (day - last_day) / scale_days, -0.3)
                passed = rng.random() < recall
                if last_day not in (None, day):
                    scale_days *= 2.5 if passed else 0.5
                memory_by_card_id[card.id] = (day, max(scale_days, 0.5))
                learner.answer(card, 3 if passed else 1, rng.uniform(4, 11) + (0 if passed else 6))
            now += timedelta(1)
        collection.fit(seed=1)


async def save_screenshots(collection):
    """Write each of `KEYS_BY_SCREENSHOT` as an SVG file to `DOCS_DIRECTORY`."""
    asyncio.get_running_loop().set_task_factory(asyncio.eager_task_factory)  # as in `App.run`
    app = FlashmtApp(collection, collection.learner("learner"))
    async with app.run_test(size=TERMINAL_SIZE) as pilot:
        for name, keys in KEYS_BY_SCREENSHOT.items():
            for key in keys:
                await pilot.pause(0.3)
                await pilot.press(key)
            for _ in range(4):
                await pilot.pause(0.3)
                await app.workers.wait_for_complete()
            svg = make_svg_standalone(app.export_screenshot(simplify=True))
            (DOCS_DIRECTORY / f"{name}.svg").write_text(svg)


def make_svg_standalone(svg):
    """Remove the web font, which an embedded image cannot fetch, and preserve whitespace in every viewer."""
    svg = re.sub(r"@font-face \{.*?\}", "", svg, flags=re.DOTALL)
    return svg.replace("<svg ", '<svg xml:space="preserve" ', 1)


def main():
    now = datetime(2027, 3, 4, 12, tzinfo=UTC)
    with tempfile.TemporaryDirectory() as data_directory:
        simulate_study(data_directory, now)
        with flashmt.open(data_directory, clock=lambda: now) as collection:
            asyncio.run(save_screenshots(collection))


if __name__ == "__main__":
    main()
