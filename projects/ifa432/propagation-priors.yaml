# Rod 1 before any measurement: the assimilation's priors, and a 5% uncertainty of its power.
volume_power: {distribution: normal, mean: 358.0e+6, std: 17.9e+6, truncate: 2}
fuel_conductivity: {distribution: normal, mean: 1, std: 0.1, truncate: 2}
fuel_emissivity: {distribution: normal, mean: 1, std: 0.03, truncate: 2}
fuel_expansion: {distribution: normal, mean: 1, std: 0.075, truncate: 2}
fuel_relocation: {distribution: uniform, low: 0.95, high: 1.05}
clad_conductivity: {distribution: uniform, low: 0.975, high: 1.025}
clad_emissivity: {distribution: uniform, low: 0.95, high: 1.05}
clad_expansion: {distribution: normal, mean: 1, std: 0.15, truncate: 2}
fuel_roughness: {distribution: normal, mean: 2.2e-6, std: 2.75e-7, truncate: 2}
clad_roughness: {distribution: normal, mean: 5.0e-7, std: 7.5e-8, truncate: 2}
gas_conductance: {distribution: uniform, low: 0.9, high: 1.1}
contact_conductance: {distribution: uniform, low: 0.5, high: 1.5}
inner_radius: 8.75e-4
clad_width: 9.4e-4
outer_radius: 5.3405e-3
gap_width: 1.14e-4
