"""Each wire's mean relative to its cycle's."""
