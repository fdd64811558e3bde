"""Enumerated values in Anki's database."""

# cards.type
ANKI_CARD_TYPE_NEW = 0
ANKI_CARD_TYPE_REVIEW = 2

# cards.queue. The new queue and the review queue have the same values as the card types.
ANKI_QUEUE_SUSPENDED = -1
ANKI_QUEUES_BURIED = (-2, -3)

# revlog.type
ANKI_REVLOG_LEARNING = 0
ANKI_REVLOG_REVIEW = 1
ANKI_REVLOG_RELEARNING = 2
ANKI_REVLOG_FILTERED = 3
ANKI_REVLOG_MANUAL = 4
