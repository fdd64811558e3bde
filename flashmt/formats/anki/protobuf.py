"""The parts of Anki's protobuf messages that flashmt reads.

The descriptors are built at import time, so there is no generated code and no `protoc` build step.
"""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorProto
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass

from flashmt.formats.anki.notetype_settings import (
    FIELD_SETTINGS,
    NOTE_TYPE_SETTINGS,
    TEMPLATE_SETTINGS,
    Setting,
)

_Field = FieldDescriptorProto
_DESCRIPTOR_POOL = DescriptorPool()


def _define_message(name: str, *fields: FieldDescriptorProto) -> type[Message]:
    file = FileDescriptorProto(name=f"{name}.proto", syntax="proto3")
    file.dependency.extend(f"{field.type_name}.proto" for field in fields if field.type_name)
    message = file.message_type.add(name=name, field=fields)
    for field in message.field:
        if field.proto3_optional:  # It distinguishes 0 from an absent value, through a oneof of its own.
            field.oneof_index = len(message.oneof_decl)
            message.oneof_decl.add(name=f"_{field.name}")
    _DESCRIPTOR_POOL.Add(file)
    return GetMessageClass(_DESCRIPTOR_POOL.FindMessageTypeByName(name))


def parse_protobuf_message(message_type: type[Message], data: bytes) -> Any:
    """Parse `data`, ignoring unknown fields. Raise `ValueError` if it is malformed."""
    try:
        return message_type.FromString(data)
    except DecodeError as error:
        raise ValueError(str(error)) from error


def convert_message_to_dict(message: Message) -> dict[str, Any]:
    """Return the fields that are present in `message`, by name."""
    return {field.name: value for field, value in message.ListFields()}


def _iter_setting_fields(settings: Mapping[str, Setting]) -> Iterator[FieldDescriptorProto]:
    for name, (number, default, _) in settings.items():
        field_type = {bool: _Field.TYPE_BOOL, str: _Field.TYPE_STRING}.get(type(default), _Field.TYPE_INT64)
        yield _Field(name=name, number=number, type=field_type, proto3_optional=default is None)


class PresetOption(NamedTuple):
    """One option of a deck preset."""

    field_number: int
    default: int | float | tuple[float, ...]
    """Its type is that of the option."""
    label: str = ""
    """Its name in a notice. Empty if the option is imported."""


PRESET_OPTIONS = frozendict(
    new_perDay=PresetOption(9, 20),
    desiredRetention=PresetOption(37, 0.9),
    rev_perDay=PresetOption(10, 200, "review limits"),
    new_delays=PresetOption(1, (1.0, 10.0), "learning steps"),
    lapse_delays=PresetOption(2, (10.0,), "relearning steps"),
    fsrsWeights=PresetOption(3, (), "FSRS parameters"),
    fsrsParams5=PresetOption(5, (), "FSRS parameters"),
    fsrsParams6=PresetOption(6, (), "FSRS parameters"),
    easyDaysPercentages=PresetOption(4, (1.0,) * 7, "easy days"),
    rev_maxIvl=PresetOption(16, 36_500, "maximum interval"),
    rev_ease4=PresetOption(12, 1.3, "interval multipliers"),
    rev_hardFactor=PresetOption(13, 1.2, "interval multipliers"),
    lapse_mult=PresetOption(14, 0.0, "interval multipliers"),
    rev_ivlFct=PresetOption(15, 1.0, "interval multipliers"),
    lapse_leechFails=PresetOption(22, 8, "leech threshold"),
    newMix=PresetOption(30, 0, "display order"),
    newSortOrder=PresetOption(32, 0, "display order"),
    reviewOrder=PresetOption(33, 0, "display order"),
    newGatherPriority=PresetOption(34, 0, "display order"),
    timer=PresetOption(25, 0, "timers"),
    secondsToShowQuestion=PresetOption(41, 0.0, "timers"),
    secondsToShowAnswer=PresetOption(42, 0.0, "timers"),
)
"""By the key in schema 11, prefixed with its section."""

PresetMessage = _define_message(
    "Preset",
    *(
        _Field(
            name=name,
            number=number,
            type=_Field.TYPE_UINT32 if isinstance(default, int) else _Field.TYPE_FLOAT,
            label=_Field.LABEL_REPEATED if isinstance(default, tuple) else _Field.LABEL_OPTIONAL,
        )
        for name, (number, default, _) in PRESET_OPTIONS.items()
    ),
)
PackageMetadataMessage = _define_message("Meta", _Field(name="version", number=1, type=_Field.TYPE_INT32))
MediaEntryMessage = _define_message(
    "MediaEntry",
    _Field(name="name", number=1, type=_Field.TYPE_STRING),
    _Field(name="size", number=2, type=_Field.TYPE_UINT64),
)
MediaEntriesMessage = _define_message(
    "MediaEntries",
    _Field(
        name="entries",
        number=1,
        type=_Field.TYPE_MESSAGE,
        type_name="MediaEntry",
        label=_Field.LABEL_REPEATED,
    ),
)
NoteTypeConfigMessage = _define_message(
    "NoteTypeConfig",
    _Field(name="kind", number=1, type=_Field.TYPE_INT32),
    _Field(name="css", number=3, type=_Field.TYPE_STRING),
    *_iter_setting_fields(NOTE_TYPE_SETTINGS),
)
FieldConfigMessage = _define_message("FieldConfig", *_iter_setting_fields(FIELD_SETTINGS))
TemplateConfigMessage = _define_message(
    "TemplateConfig",
    _Field(name="front", number=1, type=_Field.TYPE_STRING),
    _Field(name="back", number=2, type=_Field.TYPE_STRING),
    *_iter_setting_fields(TEMPLATE_SETTINGS),
)
NormalDeckMessage = _define_message(
    "NormalDeck",
    _Field(name="conf", number=1, type=_Field.TYPE_INT64),
    _Field(name="description", number=4, type=_Field.TYPE_STRING),
    _Field(name="reviewLimit", number=6, type=_Field.TYPE_UINT32, proto3_optional=True),
    _Field(name="newLimit", number=7, type=_Field.TYPE_UINT32, proto3_optional=True),
    _Field(name="desiredRetention", number=10, type=_Field.TYPE_FLOAT),
)
DeckKindMessage = _define_message(
    "DeckKind", _Field(name="normal", number=1, type=_Field.TYPE_MESSAGE, type_name="NormalDeck")
)
