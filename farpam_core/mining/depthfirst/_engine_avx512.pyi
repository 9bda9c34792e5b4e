from farpam_core.mining.depthfirst._engine import DepthFirstSearch as DepthFirstSearch
