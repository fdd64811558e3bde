"""A lesson on gender: rounds of examples, each followed by a quiz whose mistakes steer the next."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

from flashmt.errors import FlashmtError
from flashmt.gender.nouns import Noun
from flashmt.gender.rules import EndingRule, induce_ending_rules
from flashmt.gender.selection import ExampleSelector
from flashmt.language.rules import get_language_rules

_EXAMPLES_PER_MISSED_RULE = 2
_MAX_EXAMPLES_PER_RULE = 3


class EndingGroup(NamedTuple):
    """The examples of one rule. `rule` is None for the nouns whose endings predict no article."""

    rule: EndingRule | None
    examples: list[Noun]
    exceptions: list[Noun]
    """All of the deck's nouns that have the rule's ending and another article."""
    was_missed: bool = False
    """Whether the examples were selected for a mistake in the last quiz."""


class QuizResult(NamedTuple):
    """The verdict on an article, with the rule for the noun's ending."""

    correct: bool
    rule: EndingRule | None
    is_exception: bool


class GenderLesson:
    """Teaches which endings of `nouns` take which article. It records nothing in the collection."""

    def __init__(self, nouns: Sequence[Noun], language: str | None = None, seed: int | None = None) -> None:
        self.nouns = nouns
        self.language = language
        words, articles = [noun.word.lower() for noun in nouns], [noun.article for noun in nouns]
        cited_articles = get_language_rules(language).article_by_gender.values()
        self.articles = [
            article for article in dict.fromkeys([*cited_articles, *sorted(articles)]) if article in articles
        ]
        self._rule_by_noun = dict(zip(nouns, induce_ending_rules(words, articles), strict=True))
        self._indices_by_rule: defaultdict[EndingRule | None, list[int]] = defaultdict(list)
        for index, noun in enumerate(nouns):
            self._indices_by_rule[self._rule_by_noun[noun]].append(index)
        self._selector = ExampleSelector(words, articles)
        self._random = random.Random(seed)
        self._shown_nouns: set[Noun] = set()
        self._passed_nouns: set[Noun] = set()
        self._missed_nouns: list[Noun] = []
        self._taught_rules: dict[EndingRule, None] = {}
        """Ordered from the least recently taught."""

    def select_examples(self, count: int) -> list[Noun]:
        """Return at most `count` further examples, the most instructive first. None is an exception."""
        if count < 0:
            raise FlashmtError(f"count must not be negative, got {count}.")
        return self._teach_examples(range(len(self.nouns)), count)

    def next_examples(self, count: int = 8) -> list[EndingGroup]:
        """Return at most `count` further examples by ending, starting with the rules that were just missed.

        A missed rule without further nouns repeats the missed ones. The result is empty at the lesson's end.
        """
        missed_by_rule = defaultdict(list)
        for noun in self._missed_nouns:
            missed_by_rule[self._rule_by_noun[noun]].append(noun)
        self._missed_nouns = []
        examples: list[Noun] = []
        for rule, missed_nouns in missed_by_rule.items():
            rule_count = max(min(_EXAMPLES_PER_MISSED_RULE, count - len(examples)), 0)
            examples += (
                self._teach_examples(self._indices_by_rule[rule], rule_count) or missed_nouns[:rule_count]
            )
        while len(examples) < count:
            counts = Counter(self._rule_by_noun[noun] for noun in examples)
            rules = [rule for rule in self._indices_by_rule if rule and counts[rule] < _MAX_EXAMPLES_PER_RULE]
            if not (selected := self._teach_examples([*self._indices_by_rule[rule] for rule in rules], 1)):
                break
            examples += selected
        groups = self.group_by_ending(examples)
        for rule in filter(None, (group.rule for group in reversed(groups))):
            self._taught_rules.pop(rule, None)
            self._taught_rules[rule] = None
        return [group._replace(was_missed=group.rule in missed_by_rule) for group in groups]

    def group_by_ending(self, examples: Sequence[Noun]) -> list[EndingGroup]:
        """Return `examples` by rule, in order of first occurrence. Those without a rule are last."""
        examples_by_rule = defaultdict(list)
        for noun in examples:
            examples_by_rule[self._rule_by_noun[noun]].append(noun)
        return [
            EndingGroup(rule, nouns, list(filter(self._is_exception, self._list_nouns(rule))))
            for rule, nouns in sorted(examples_by_rule.items(), key=lambda item: item[0] is None)
        ]

    def next_quiz(self, count: int = 8) -> list[Noun]:
        """Return at most `count` nouns with the taught endings, in random order.

        The latest endings come first, and nouns that were neither shown nor answered correctly.
        """
        pools = [
            [noun for noun in self._list_nouns(rule) if noun not in self._passed_nouns]
            for rule in reversed(self._taught_rules)
        ]
        for pool in pools:
            self._random.shuffle(pool)
            pool.sort(key=self._shown_nouns.__contains__)
        interleaved_nouns = filter(None, chain.from_iterable(zip_longest(*pools)))
        quiz = sorted(interleaved_nouns, key=self._shown_nouns.__contains__)[: max(count, 0)]
        self._random.shuffle(quiz)
        return quiz

    def answer(self, noun: Noun, article: str) -> QuizResult:
        """Check `article` for `noun`. Only a mistake on a regular noun affects the next examples."""
        if article not in self.articles:
            raise FlashmtError(f"article must be one of {', '.join(self.articles)}, got “{article}”.")
        if noun not in self._rule_by_noun:
            raise FlashmtError("noun must be one of the lesson's nouns.")
        result = QuizResult(article == noun.article, self._rule_by_noun[noun], self._is_exception(noun))
        self._shown_nouns.add(noun)
        if result.correct:
            self._passed_nouns.add(noun)
        elif result.rule and not result.is_exception:
            self._missed_nouns.append(noun)
        return result

    def _teach_examples(self, indices: Sequence[int], count: int) -> list[Noun]:
        candidate_indices = [
            index
            for index in indices
            if not (self._is_exception(self.nouns[index]) or self.nouns[index] in self._shown_nouns)
        ]
        examples = [self.nouns[index] for index in self._selector.select_examples(candidate_indices, count)]
        self._shown_nouns.update(examples)
        return examples

    def _list_nouns(self, rule: EndingRule | None) -> list[Noun]:
        return [self.nouns[index] for index in self._indices_by_rule[rule]]

    def _is_exception(self, noun: Noun) -> bool:
        rule = self._rule_by_noun[noun]
        return rule is not None and rule.article != noun.article
