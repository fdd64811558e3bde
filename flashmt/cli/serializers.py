"""Conversion of results to `--json` objects. The keys are a public interface, so each is a literal."""

lazy from flashmt.classroom.pooled_fit import PooledFit
lazy from flashmt.classroom.results import ClassReport, Lesson
lazy from flashmt.classroom.teacher import Invitation
lazy from flashmt.import_export.exporter import ExportSummary
lazy from flashmt.import_export.types import ImportSummary, TemplateFallback
lazy from flashmt.scheduler.deck_config import Goal
lazy from flashmt.scheduler.estimate import Estimate
lazy from flashmt.scheduler.exam_forecast import ExamForecast, ForecastDrop
lazy from flashmt.scheduler.explain import CardExplanation
lazy from flashmt.scheduler.forecast import DeckBudgetShare
lazy from flashmt.scheduler.goal_preview import GoalPreview, TradeoffPoint
lazy from flashmt.study.evaluation import Evaluation
lazy from flashmt.study.fit_runner import FitStatus
lazy from flashmt.study.fitting import CollectionFit, LearnerFit
lazy from flashmt.study.schedule import DayForecast, DecayEstimate
lazy from flashmt.study.statistics import CalibrationBin, DayStatistics, LearnerStatistics
lazy from flashmt.study.vocabulary import VocabularySize
lazy from flashmt.sync.results import SyncResult


def serialize_invitation(invitation: Invitation) -> dict[str, object]:
    """Return one element of `class invite --json`."""
    return {"name": invitation.name, "url": invitation.url}


def serialize_pooled_fit(fit: PooledFit) -> dict[str, object]:
    """Return the output of `class fit --json`."""
    return {"learners": fit.learner_count, "cards": fit.tested_card_count, "answers": fit.answer_count}


def serialize_class_report(report: ClassReport) -> dict[str, object]:
    """Return the output of `class report --json`."""
    return {
        "name": report.name,
        "learners": [row.to_dict() for row in report.learners],
        "words": [row.to_dict() for row in report.words],
        "confusions": [row.to_dict() for row in report.confusions],
    }


def serialize_lesson(lesson: Lesson) -> dict[str, object]:
    """Return the output of `class lesson --json`."""
    return {
        "words": [row.to_dict() for row in lesson.words],
        "minutes": lesson.minutes,
        "mean_before": lesson.mean_before,
        "mean_after": lesson.mean_after,
        "weakest_before": lesson.weakest_before,
        "weakest_after": lesson.weakest_after,
    }


def serialize_goal(goal: Goal) -> dict[str, object]:
    """Return the goal fields of a deck in `goal --json`."""
    return {
        "recall": goal.recall,
        "new_per_day": goal.new_per_day,
        "minutes": goal.minutes,
        "exam": goal.exam,
    }


def serialize_budget_share(share: DeckBudgetShare) -> dict[str, object]:
    """Return one element of `shares` in `goal --json`."""
    return {"deck": share.deck, "minutes": share.minutes, "new_per_day": share.new_per_day}


def serialize_goal_preview(preview: GoalPreview) -> dict[str, object]:
    """Return `expected` in `goal DECK --json`."""
    return {
        "minutes": preview.minutes,
        "recall": preview.recall,
        "new_per_day": preview.new_per_day,
        "remembered": preview.remembered_count,
        "minutes_needed": preview.required_minutes,
        "summary": preview.summary,
        "recall_estimate": preview.recall_estimate and serialize_estimate(preview.recall_estimate),
        "minutes_estimate": preview.minutes_estimate and serialize_estimate(preview.minutes_estimate),
    }


def serialize_tradeoff_point(point: TradeoffPoint) -> dict[str, object]:
    """Return one element of `points` in `goal DECK --what-if --json`."""
    return {"minutes": point.minutes, "recall": point.recall, "low": point.low, "high": point.high}


def serialize_estimate(estimate: Estimate) -> dict[str, object]:
    """Return a mean and its 90% interval in `schedule --json`."""
    return {"mean": estimate.mean, "low": estimate.low, "high": estimate.high}


def serialize_day_forecast(forecast: DayForecast) -> dict[str, object]:
    """Return one element of `days` in `schedule --json`."""
    return {
        "day": forecast.day,
        "reviews": serialize_estimate(forecast.reviews),
        "new": serialize_estimate(forecast.new),
        "minutes": serialize_estimate(forecast.minutes),
        "recall": None if forecast.recall is None else serialize_estimate(forecast.recall),
        "exam_decks": forecast.exam_decks,
    }


def serialize_exam_forecast(exam: ExamForecast) -> dict[str, object]:
    """Return one element of `exams` in `schedule --json` and `goal --json`."""
    return {
        "deck": exam.deck,
        "day": exam.day,
        "recall": serialize_estimate(exam.recall),
        "cards": exam.card_count,
        "new": exam.new_count,
        "at_risk": [
            {"card_id": risk.card_id, "recall": serialize_estimate(risk.recall), "due": risk.due}
            for risk in exam.at_risk
        ],
        "drop": None if exam.drop is None else _serialize_forecast_drop(exam.drop),
    }


def _serialize_forecast_drop(drop: ForecastDrop) -> dict[str, object]:
    return {
        "previous_recall": drop.previous_recall,
        "previous_day": drop.previous_day,
        "minutes_needed": drop.required_minutes,
        "cards_to_suspend": drop.excess_card_count,
        "notice": drop.notice,
    }


def serialize_decay(decay: DecayEstimate) -> dict[str, object]:
    """Return `decay` in `schedule --json`."""
    return {
        "ratio": serialize_estimate(decay.ratio),
        "faster_than": decay.population_quantile,
        "answers": decay.answer_count,
        "summary": decay.summary,
    }


def serialize_explanation(explanation: CardExplanation) -> dict[str, object]:
    """Return the output of `schedule --card ID --json`."""
    return {
        "card_id": explanation.card_id,
        "due": explanation.due,
        "curve": [
            {"day": point.day_offset, "recall": point.recall, "low": point.low, "high": point.high}
            for point in explanation.curve
        ],
        "marks": [
            {"day": marker.day_offset, "rating": marker.rating, "recall": marker.recall}
            for marker in explanation.review_markers
        ],
        "options": [
            {"day": option.day, "recall": option.recall, "cost": option.regret_seconds}
            for option in explanation.options
        ],
        "difficulty": explanation.difficulty,
        "harder_than": explanation.difficulty_quantile,
        "burden": explanation.leech_score,
        "leech": explanation.is_leech,
        "why": explanation.reason,
    }


def serialize_daily_statistics(day: DayStatistics) -> dict[str, object]:
    """Return one element of `days` in `stats --json`."""
    return {"date": day.date, "answers": day.answer_count, "passed": day.pass_count, "minutes": day.minutes}


def serialize_calibration_bin(calibration_bin: CalibrationBin) -> dict[str, object]:
    """Return one element of `calibration` in `stats --json` and `evaluate --json`."""
    return {
        "forecast": calibration_bin.forecast,
        "outcome": calibration_bin.outcome,
        "answers": calibration_bin.answer_count,
    }


def serialize_statistics(statistics: LearnerStatistics) -> dict[str, object]:
    """Return the output of `stats --json`."""
    return {
        "streak": statistics.streak,
        "begun": statistics.begun,
        "remembered": statistics.remembered_now,
        "days": [serialize_daily_statistics(day) for day in statistics.days],
        "calibration": [serialize_calibration_bin(row) for row in statistics.calibration],
        "hardest": [
            {"id": card.id, "front": card.front, "back": card.back, "lapses": card.lapses}
            for card in statistics.hardest
        ],
        "confusions": [
            {
                "ids": [pair.card.id, pair.other.id],
                "words": pair.words,
                "count": pair.count,
                "last": pair.last_date,
            }
            for pair in statistics.confusions
        ],
    }


def serialize_vocabulary_size(size: VocabularySize) -> dict[str, object]:
    """Return one element of `vocabulary` in `stats --json`."""
    return {
        "language": size.language,
        "words": size.word_count,
        "known": serialize_estimate(size.known),
        "bands": [
            {
                "first_rank": band.first_rank,
                "last_rank": band.last_rank,
                "known": serialize_estimate(band.known),
            }
            for band in size.bands
        ],
    }


def serialize_evaluation(evaluation: Evaluation) -> dict[str, object]:
    """Return the output of `evaluate --json`."""
    return {
        "answers": evaluation.answer_count,
        "scores": {
            name: {"log_loss": score.log_loss, "auc": score.auc} for name, score in evaluation.scores.items()
        },
        "calibration": [serialize_calibration_bin(row) for row in evaluation.calibration],
    }


def serialize_export_summary(summary: ExportSummary) -> dict[str, object]:
    """Return the output of `export --json`."""
    return {
        "notes": summary.notes,
        "cards": summary.cards,
        "reviews": summary.reviews,
        "media": summary.media,
    }


def serialize_fit_status(status: FitStatus) -> dict[str, object]:
    """Return the output of `fit --status --json`."""
    return {
        "running": status.is_running,
        "ended": status.end_time,
        "failed": status.has_failed,
        "message": status.message,
    }


def serialize_learner_fit(fit: LearnerFit) -> dict[str, object]:
    """Return one element of `learners` in `fit --json`."""
    return {
        "name": fit.name,
        "answers": fit.answer_count,
        "decay": fit.decay_rate,
        "low": fit.decay_rate_low,
        "high": fit.decay_rate_high,
        "week_recall": fit.one_week_recall,
    }


def serialize_fit(fit: CollectionFit) -> dict[str, object]:
    """Return the output of `fit --json`."""
    return {
        "answers": fit.answer_count,
        "items": fit.item_count,
        "learners": [serialize_learner_fit(row) for row in fit.learners],
        "first_answers": fit.first_answer_count,
        "careless": fit.outlier_names,
        "diagnostics": fit.diagnostics,
    }


def serialize_fallback(fallback: TemplateFallback) -> dict[str, object]:
    """Return one element of `fallbacks` in `import --json`."""
    return {
        "note_type": fallback.note_type,
        "reason": fallback.reason,
        "fields": fallback.fields,
        "front": fallback.front,
        "back": fallback.back,
    }


def serialize_import_summaries(summaries: list[ImportSummary]) -> dict[str, object]:
    """Return the output of `import --json`, which combines all files."""
    return {
        "notes": sum(summary.notes for summary in summaries),
        "cards": sum(summary.cards for summary in summaries),
        "reviews": sum(summary.reviews for summary in summaries),
        "media": sum(summary.media for summary in summaries),
        "updated": sum(summary.updated for summary in summaries),
        "unchanged": sum(summary.unchanged for summary in summaries),
        **_serialize_import_notices(summaries),
        "fallbacks": [
            serialize_fallback(fallback) for summary in summaries for fallback in summary.fallbacks
        ],
        "decks": list(dict.fromkeys(name for summary in summaries for name in summary.decks)),
        "languages": [
            languages._asdict()
            for languages in dict.fromkeys(
                languages for summary in summaries for languages in summary.languages
            )
        ],
        "suggestions": [
            {"file": summary.filename, **suggestion._asdict()}
            for summary in summaries
            for suggestion in summary.suggestions
        ],
    }


def _serialize_import_notices(summaries: list[ImportSummary]) -> dict[str, list[dict[str, object]]]:
    serialized: dict[str, list[dict[str, object]]] = {"changes": [], "skipped": [], "remarks": []}
    for summary in summaries:
        notices_by_key = {"changes": summary.changes, "skipped": summary.skipped, "remarks": summary.remarks}
        for key, notices in notices_by_key.items():
            serialized[key].extend(
                {"file": summary.filename, "line": notice.line, "reason": notice.reason, "text": notice.text}
                for notice in notices
            )
    return serialized


def serialize_sync_result(result: SyncResult) -> dict[str, object]:
    """Return one element of `sync --json`."""
    return {
        "label": result.label,
        "sent": {"events": result.sent.events, "rows": result.sent.rows, "media": result.sent.media},
        "received": {
            "events": result.received.events,
            "rows": result.received.rows,
            "media": result.received.media,
        },
        "notices": result.notices,
        "error": result.error,
    }
