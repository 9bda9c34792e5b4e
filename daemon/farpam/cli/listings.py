from farpam.cli.options import options
from farpam_core.options.onsets import OnsetOptions

onset_options = options(OnsetOptions, "mining")
