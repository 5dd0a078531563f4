"""What is learnt before any family: warps, jumps and limits."""
