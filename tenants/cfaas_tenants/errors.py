"""What can go wrong in the store."""


class StoreError(Exception):
    """The store refused or failed. A message for users is a template, followed by its values."""

    def __str__(self) -> str:
        match self.args:
            case str(template), dict(values):
                return template.format_map(values)
        return super().__str__()


class Missing(StoreError):
    """No such thing belongs to this tenant."""


class Damaged(StoreError):
    """A stored object is not as it was written."""


class Stale(StoreError):
    """What the caller read has changed since. Nothing was written."""


class Overtaken(StoreError):
    """Another writer changed an anchor first. Nothing was written: read it and decide again."""


class QuotaExceeded(StoreError):
    """The tenant already keeps as much as it may."""


class StoreUnavailable(StoreError):
    """The database or the object store cannot be used just now."""


class Obstructed(StoreError):
    """Deleted rows cannot be cleared from the database's files yet."""


class BrokenTrail(StoreError):
    """The audit trail is not as it was written."""
