"""The framed card of the study screen, with its image and audio."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import override

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical

from flashmt.errors import FlashmtError
from flashmt.rendering.rendered_card import RenderedSide, SpeechRequest
from flashmt.study.cards import Card
from flashmt.tui.base import ErrorBoundary, show_user_errors
from flashmt.tui.media_player import Utterance
from flashmt.tui.widgets.card_view import CardView
from flashmt.tui.widgets.image_view import ImageView
lazy from flashmt.study.pronunciation import load_pronunciation
lazy from flashmt.tui.speech import is_same_word, select_speech


class CardPanel(ErrorBoundary, Vertical):
    """Displays a card's first image above its text, and plays its audio."""

    def __init__(self) -> None:
        super().__init__()
        self.card_view = CardView()
        self._image_view = ImageView()
        self._card: Card | None = None
        self._is_revealed = False
        self._are_hints_visible = False
        self._comparison_lines: Sequence[Text] = ()
        self._answer_diff: Sequence[tuple[str, bool]] = ()
        self._border_titles = ("", "")

    @override
    def compose(self) -> ComposeResult:
        yield self._image_view
        yield self.card_view

    def show_card(
        self,
        card: Card,
        is_revealed: bool,
        comparison_lines: Sequence[Text] = (),
        answer_diff: Sequence[tuple[str, bool]] = (),
    ) -> None:
        """Display `card`, with `comparison_lines` above the answer. Hints stay visible on the same card."""
        if self._card is None or self._card.id != card.id:
            self._are_hints_visible = False
        self._card = card
        self._is_revealed = is_revealed
        self._comparison_lines = comparison_lines
        self._answer_diff = answer_diff
        self.card_view.show_card(
            card.rendered_card,
            card.deck_config.languages,
            is_revealed=is_revealed,
            show_hints=self._are_hints_visible,
            comparison_lines=comparison_lines,
            answer_diff=answer_diff,
        )
        image_path = None
        if self._image_names and self.app.settings.show_images and not self.app.no_color:
            image_path = self.app.media_player.find_image(self._image_names[0])
        self._image_view.show_image(image_path)
        self._resize_image()
        self._update_border_titles(card)

    def _update_border_titles(self, card: Card) -> None:
        availability_by_shortcut = {
            "h hint": self._has_hidden_hints,
            "r replay": any(side.sounds or side.speech for side in self._visible_sides),
            "o open picture": bool(self._image_names),
            "f choose fields": card.rendered_card.fallback_reason is not None,
        }
        shortcuts = [shortcut for shortcut, is_available in availability_by_shortcut.items() if is_available]
        titles = ("new" if card.new else "", " · ".join(shortcuts))
        if titles != self._border_titles:  # Assigning a title repaints the whole panel.
            self._border_titles = titles
            self.border_title, self.border_subtitle = titles

    def on_resize(self) -> None:
        """Resize the image after the text has been laid out again."""
        self.call_after_refresh(self._resize_image)

    def _resize_image(self) -> None:
        """Give the image the height that the text does not use, and at least a third of the panel."""
        if self._image_view.display:
            free_height = self.size.height - self.card_view.line_count - 2
            self._image_view.styles.height = max(free_height, self.size.height // 3)

    @property
    def _visible_sides(self) -> list[RenderedSide]:
        """The visible sides, the most recently revealed first."""
        if self._card is None:
            return []
        rendered_card = self._card.rendered_card
        return [rendered_card.back, rendered_card.front] if self._is_revealed else [rendered_card.front]

    @property
    def _image_names(self) -> list[str]:
        return [*side.images for side in self._visible_sides]

    @property
    def _has_hidden_hints(self) -> bool:
        return not self._are_hints_visible and any(side.has_hints for side in self._visible_sides)

    def show_hints(self) -> None:
        """Reveal the card's hints."""
        if self._card:
            self._are_hints_visible = True
            self.show_card(self._card, self._is_revealed, self._comparison_lines, self._answer_diff)

    def open_images(self) -> None:
        """Open the images of the visible sides in the system's viewer."""
        for image_name in self._image_names:
            self.app.media_player.open_image(image_name)

    def replay_audio(self) -> None:
        """Play the audio of the visible sides, or synthesise speech if they have none."""
        sides = self._visible_sides[::-1]
        sounds = [*side.sounds for side in sides]
        speech_requests = [*side.speech for side in sides]
        if not (sounds or speech_requests):
            speech_requests = self._select_speech(self._is_revealed)
            if not speech_requests:
                raise FlashmtError(
                    "No word is visible, or its language is unknown. Set that in the deck's options."
                )
        self._play_audio(dict.fromkeys(sounds), dict.fromkeys(speech_requests), self.app.show_error)

    def autoplay_audio(self, both_sides: bool = False) -> None:
        """Play the last revealed side, or `both_sides`, if the settings allow. Warn only once per error."""
        settings = self.app.settings
        sides = self._visible_sides[::-1] if both_sides else self._visible_sides[:1]
        sounds = [*side.sounds for side in sides if settings.play_audio]
        speech_requests = [*side.speech for side in sides if settings.play_audio]
        rendered_card = self._card.rendered_card if self._card else None
        has_no_sounds = rendered_card and not (rendered_card.front.sounds or rendered_card.back.sounds)
        if settings.speak_words and has_no_sounds and not speech_requests:
            was_front_spoken = self._is_revealed and not both_sides and self._select_speech(is_revealed=False)
            if not was_front_spoken:
                speech_requests = self._select_speech(self._is_revealed)
        try:
            self._play_audio(sounds, speech_requests, self.app.warn_once)
        except FlashmtError as error:
            self.app.warn_once(error)

    def _play_audio(
        self,
        sounds: Iterable[str],
        speech_requests: Iterable[SpeechRequest],
        show_error: Callable[[FlashmtError], None],
    ) -> None:
        """Play `sounds` and `speech_requests`, giving a request for the note's word its readings."""
        utterances = []
        for request in speech_requests:
            assert self._card
            word, readings = load_pronunciation(self.app.learner, self._card)
            utterances.append(Utterance(request, readings if is_same_word(request.text, word) else ()))
        self.app.media_player.play_audio(sounds, utterances, partial(self.app.call_later, show_error))

    def _select_speech(self, is_revealed: bool) -> list[SpeechRequest]:
        if (card := self._card) is None:
            return []
        word, readings = load_pronunciation(self.app.learner, card)
        side_texts = [card.front, card.rendered_card.answer, card.back] if is_revealed else [card.front]
        config = card.deck_config
        language = self.app.settings.voices.get(str(config.deck_id)) or config.languages.language
        request = select_speech(side_texts, word, card.deck, language, readings)
        return [request] if request else []

    @show_user_errors
    def on_click(self) -> None:
        """Reveal the hidden hints, or else open the images."""
        if self._has_hidden_hints:
            self.show_hints()
        else:
            self.open_images()
