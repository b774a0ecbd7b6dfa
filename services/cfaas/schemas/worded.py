"""A field that holds a sentence, which a reply gives in its request's language."""

from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator, SerializationInfo, WithJsonSchema

from cfaas.messages import Message, translate


def _read(value: Any) -> str:
    if not isinstance(value, str | dict):
        raise ValueError("This must be text.")
    return Message.of(value) if isinstance(value, dict) else value


def _written(text: str, info: SerializationInfo) -> Any:
    """What is dumped for storage keeps every language."""
    if info.mode_is_json():
        return str(translate(text))
    return text.translations if isinstance(text, Message) else text


Worded = Annotated[
    str, PlainValidator(_read), PlainSerializer(_written), WithJsonSchema({"type": "string"})
]
