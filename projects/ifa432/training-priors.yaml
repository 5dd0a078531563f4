# The ranges that the surrogate is trained on: the fuel paper's Table 1, in SI units.
# docs/fuel-rod.md explains the inputs, and why the normals are cut.
volume_power: {distribution: uniform, low: 201.0e+6, high: 399.0e+6}
fuel_conductivity: {distribution: normal, mean: 1, std: 0.1, truncate: 2}
fuel_emissivity: {distribution: normal, mean: 1, std: 0.03, truncate: 2}
fuel_expansion: {distribution: normal, mean: 1, std: 0.075, truncate: 2}
fuel_relocation: {distribution: uniform, low: 0, high: 2}
clad_conductivity: {distribution: uniform, low: 0.975, high: 1.025}
clad_emissivity: {distribution: uniform, low: 0.95, high: 1.05}
clad_expansion: {distribution: normal, mean: 1, std: 0.15, truncate: 2}
fuel_roughness: {distribution: normal, mean: 2.2e-6, std: 2.75e-7, truncate: 2}
clad_roughness: {distribution: normal, mean: 5.0e-7, std: 7.5e-8, truncate: 2}
gas_conductance: {distribution: uniform, low: 0.9, high: 1.1}
contact_conductance: {distribution: uniform, low: 0.5, high: 1.5}
inner_radius: {distribution: uniform, low: 7.0e-4, high: 1.05e-3}
outer_radius: {distribution: uniform, low: 4.2112e-3, high: 6.3168e-3}
gap_width: {distribution: uniform, low: 7.62e-5, high: 3.048e-4}
clad_width: {distribution: uniform, low: 7.52e-4, high: 1.128e-3}
