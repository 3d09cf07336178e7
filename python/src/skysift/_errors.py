"""The package's exceptions."""


class Error(Exception):
    """The base of this package's exceptions."""


class FormatError(Error):
    """A file or message is cut short, corrupt, of a newer version or not skysift's at all."""


class IncompleteError(Error):
    """Messages were missing, or a source was damaged or stopped. Raised after the last message."""


class HandshakeError(Error):
    """The publisher does not take this subscriber: a key is wrong, missing or not allowed."""
