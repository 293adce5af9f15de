"""The keys with which a suite or a protocol sets up the room."""

from burden.core.typed import StrictModel, Text


class Environment(StrictModel):
    """A Bash line that installs dependencies in $BURDEN_ENV. It runs once, with the network on."""

    prepare: Text


class Network(StrictModel):
    """The hosts that a recording proxy opens, each as `host` or `host:port`."""

    network: list[Text] = []
