from farpam.cli.options import Function, options
from farpam_core.options.mining import MiningOptions
from farpam_core.signals.options import SignalOptions
from farpam_storage.formats.options import ReadOptions


def reading_options(function: Function) -> Function:
    return options(ReadOptions, "reading")(options(SignalOptions, "reading")(function))


mining_options = options(MiningOptions, "mining")
