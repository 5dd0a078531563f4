"""From uncertain inputs to uncertain outputs."""
