"""The checkpoints that Tell's authors hand out, converted into ordinary model folders."""
