# The three inputs of rod 1 that matter most, with the tails that propagation-priors.yaml cuts off.
volume_power: {distribution: normal, mean: 358.0e+6, std: 17.9e+6}
fuel_conductivity: {distribution: lognormal, log_mean: 0, log_std: 0.1}
gas_conductance: {distribution: uniform, low: 0.9, high: 1.1}
