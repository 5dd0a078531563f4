# One key per project, and under it one per stage. What is left out takes its default.

safari:
  simulate:
    seed: 0
    cycles: 86
    points: 180
  cluster:
    origin: synthetic
    seed: 0
  train:
    name: safari-flux
    origin: synthetic
    model: all
    method: default
    test: 10
    seed: 0
  paper:
    name: safari-flux
    register: false
    refit: false
    origin: synthetic
    method: paper
    test: 10
    seed: 0
  earlier:
    name: safari-flux
    register: false
    refit: false
    origin: synthetic
    test: 1
    seed: 0
  check:
    origin: synthetic
    cycles: 1
    seed: 0

beavrs:
  cluster:
    origin: measured
    signal: corrected
    seed: 0
  train:
    name: beavrs-flux
    origin: measured
    signal: corrected
    method: default
    test: [C1-M09, C1-M13, C1-M18, C1-M22, C2-M06, C2-M10]
    seed: 0
  paper:
    name: beavrs-flux
    register: false
    refit: false
    origin: measured
    signal: corrected
    method: paper
    clusters: 2
    test: [C1-M09, C1-M13, C1-M18, C1-M22, C2-M06, C2-M10]
    seed: 0

ifa432:
  simulate:
    seed: 0
    size: 10000
  train:
    name: ifa432-surrogate
    outputs: [centre_temperature]
    units: {centre_temperature: K}
    origin: simulated
    method: default
    test: 0.15
    seed: 0
  paper:
    name: ifa432-surrogate
    outputs: [centre_temperature]
    units: {centre_temperature: K}
    register: false
    refit: false
    origin: simulated
    method: paper
    test: 0.15
    seed: 0
  simulate_1000:
    size: 1000
  train_1000:
    name: ifa432-surrogate-1000
    outputs: [centre_temperature]
    units: {centre_temperature: K}
    origin: simulated
    candidates: [network]
    trials: 1
    test: 0.15
    seed: 0
  assimilate:
    origin: measured
    method: bmc
    samples: 10000  # what the paper finds enough
    seed: 0
  propagate:
    limits: {centre_temperature: 1600}  # K; an example, not a safety limit
    seed: 0
  campaign:
    # The built-in rod stands in for a slow code that reads a file and writes another.
    command: python -m reactorml surrogate predict fuel-rod campaign-case.csv --out result.csv
    results: result.csv
    outputs: [centre_temperature]
    limits: {centre_temperature: 1900}  # K
    runs: 22
    batch: 6
    register: false
    seed: 0

startup:
  simulate:
    seed: 0
    batches: 20
  mine:
    name: startup-rules
    origin: synthetic
    seed: 0
    time: time
    batch: batch
    states: &startup_states
      - {name: SR1_high, signal: source_range_1_rate, method: threshold, percent: 0.2}
      - {name: SR1_jump, signal: source_range_1_rate, method: differential, percent: 0.07}
      - {name: SR1_peak, signal: source_range_1_rate, method: moving_average, percent: 0.2, window: 60}
      - {name: SR2_high, signal: source_range_2_rate, method: threshold, percent: 0.2}
      - {name: SR2_jump, signal: source_range_2_rate, method: differential, percent: 0.07}
      - {name: SR2_peak, signal: source_range_2_rate, method: moving_average, percent: 0.2, window: 60}
      - {name: Pressure_jump, signal: pressurizer_pressure, method: differential, percent: 0.05}
      - {name: Temperature_jump, signal: loop_temperature, method: differential, percent: 0.05}
      - {name: Flow_jump, signal: loop_flow, method: differential, percent: 0.05}
  paper:
    name: startup-rules
    register: false
    origin: synthetic
    method: paper
    max_length: 6  # the paper's 30 lists more rules than can be stored
    seed: 0
    time: time
    batch: batch
    states: *startup_states
