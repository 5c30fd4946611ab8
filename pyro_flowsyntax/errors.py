"""The errors whose message is meant for the user; the command line prints them as one line."""


class InputError(ValueError):
    """A file, an option or an argument that cannot be used."""


class TrainingError(RuntimeError):
    """Training went wrong: the loss is not finite, or the states have merged."""
