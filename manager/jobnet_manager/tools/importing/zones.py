"""The time zone of an import, which neither JP1's definitions nor crontabs hold."""

from pydantic import TypeAdapter, ValidationError

from jobnet.errors import InputError
from jobnet.files.schedule_keys import Zone


def zone_name(text: str) -> str:
    try:
        return TypeAdapter[str](Zone).validate_python(text)
    except ValidationError as error:
        raise InputError(f"--timezone: {error.errors()[0]['ctx']['error']}") from None
