"""Creates the screen or dialog of a route. Each module is imported when its route is first opened."""

from collections.abc import Callable, Mapping
from typing import Any

from flashmt.tui.base import AppView, BaseApp
lazy from flashmt.tui.dialogs.add_note import AddNoteDialog
lazy from flashmt.tui.dialogs.dictionaries import DictionariesDialog
lazy from flashmt.tui.dialogs.export import ExportDialog
lazy from flashmt.tui.dialogs.generate import GenerateDialog
lazy from flashmt.tui.dialogs.help import HelpDialog
lazy from flashmt.tui.dialogs.import_undo import create_import_undo_dialog
lazy from flashmt.tui.dialogs.learners import LearnersDialog
lazy from flashmt.tui.dialogs.lookup import create_lookup_dialog
lazy from flashmt.tui.dialogs.placement import create_placement_dialog
lazy from flashmt.tui.dialogs.settings import SettingsDialog
lazy from flashmt.tui.dialogs.sync import create_anki_sync_dialog, create_join_dialog, create_sync_dialog
lazy from flashmt.tui.dialogs.weekly_budget import WeeklyBudgetDialog
lazy from flashmt.tui.screens.browser import BrowserScreen
lazy from flashmt.tui.screens.classroom import ClassroomScreen
lazy from flashmt.tui.screens.confusions import ConfusionsScreen
lazy from flashmt.tui.screens.coverage import CoverageScreen
lazy from flashmt.tui.screens.decks import DecksScreen
lazy from flashmt.tui.screens.deleted_items import DeletedItemsScreen
lazy from flashmt.tui.screens.file_picker import FilePickerScreen
lazy from flashmt.tui.screens.gender import GenderScreen
lazy from flashmt.tui.screens.mining import create_text_picker
lazy from flashmt.tui.screens.schedule import ScheduleScreen
lazy from flashmt.tui.screens.statistics import StatisticsScreen
lazy from flashmt.tui.screens.study import StudyScreen
lazy from flashmt.tui.screens.welcome import WelcomeScreen

# The lambdas defer each lookup: naming a class at module level would trigger its lazy import.
_FACTORIES: Mapping[str, Callable[..., AppView]] = frozendict(
    {
        "decks": lambda app: DecksScreen(),
        "study": lambda app, session=None: StudyScreen(session),
        "add": lambda app: AddNoteDialog(),
        "browse": lambda app, query="": BrowserScreen(query),
        "schedule": lambda app: ScheduleScreen(),
        "stats": lambda app: StatisticsScreen(),
        "confusions": lambda app: ConfusionsScreen(),
        "coverage": lambda app: CoverageScreen(),
        "import": lambda app: FilePickerScreen(),
        "mine": lambda app: create_text_picker(app),
        "undo_import": lambda app: create_import_undo_dialog(app),
        "export": lambda app: ExportDialog(),
        "deleted": lambda app: DeletedItemsScreen(),
        "starters": lambda app: WelcomeScreen(),
        "lookup": lambda app: _create_lookup_dialog(app),
        "dictionaries": lambda app: DictionariesDialog(),
        "generate": lambda app: GenerateDialog(),
        "week": lambda app: WeeklyBudgetDialog(),
        "sync": lambda app: create_sync_dialog(app),
        "anki": lambda app: create_anki_sync_dialog(app),
        "join": lambda app: create_join_dialog(app),
        "class": lambda app: ClassroomScreen(),
        "gender": lambda app: GenderScreen(),
        "placement": lambda app, deck_name=None: create_placement_dialog(app, deck_name),
        "learners": lambda app: LearnersDialog(),
        "settings": lambda app: SettingsDialog(),
        "help": lambda app: HelpDialog(),
    }
)


def _create_lookup_dialog(app: BaseApp) -> AppView:
    if isinstance(screen := app.screen, StudyScreen):
        return create_lookup_dialog(app, screen.card, is_revealed=screen.is_revealed)
    return create_lookup_dialog(app)


def create_screen(app: BaseApp, route_name: str, *arguments: Any) -> AppView:
    """Create the screen or dialog of `ROUTES[route_name]`, passing `arguments` to its constructor."""
    return _FACTORIES[route_name](app, *arguments)
