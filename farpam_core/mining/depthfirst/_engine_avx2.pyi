from farpam_core.mining.depthfirst._engine import recount as recount
from farpam_core.mining.depthfirst._engine import search as search
