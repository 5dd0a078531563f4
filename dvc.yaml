# Each stage lists the source that it imports; `make stages` rewrites the lists.
stages:
  safari_simulate:
    cmd: >-
      scripts/reactorml simulate wires
      --params params.yaml:safari.simulate --out projects/safari/data/wires.csv
    params: [safari.simulate]
    deps:
      - src/reactorml/files/outputs
      - src/reactorml/files/settings.py
      - src/reactorml/files/tables
      - src/reactorml/frames
      - src/reactorml/hashing.py
      - src/reactorml/names.py
      - src/reactorml/settings.py
      - src/reactorml/simulators/wires
      - src/reactorml/units.py
      - src/reactorml/workflows/flux
    outs:
      - projects/safari/data/wires.csv
      - projects/safari/data/wires.truth.csv

  safari_cluster:
    cmd: >-
      scripts/reactorml flux cluster projects/safari/data/wires.csv
      --params params.yaml:safari.cluster --out projects/safari/results/cluster
    params: [safari.cluster]
    deps:
      - projects/safari/data/wires.csv
      - src/reactorml/api/origin.py
      - src/reactorml/files/flux
      - src/reactorml/files/outputs
      - src/reactorml/files/settings.py
      - src/reactorml/files/tables
      - src/reactorml/flux
      - src/reactorml/frames
      - src/reactorml/hashing.py
      - src/reactorml/names.py
      - src/reactorml/networks
      - src/reactorml/normal.py
      - src/reactorml/parallel.py
      - src/reactorml/reports/flux
      - src/reactorml/reports/page
      - src/reactorml/settings.py
      - src/reactorml/stored.py
      - src/reactorml/times
      - src/reactorml/units.py
      - src/reactorml/workflows/flux
      - src/reactorml/workflows/shared/training.py
    outs:
      - projects/safari/results/cluster/assemblies.csv
      - projects/safari/results/cluster/clusters.csv
      - projects/safari/results/cluster/similarity.csv
      - projects/safari/results/cluster/report.html
    metrics:
      - projects/safari/results/cluster/metrics.json: {cache: false}

  safari_train:
    cmd: >-
      scripts/reactorml flux train projects/safari/data/wires.csv
      --params params.yaml:safari.train --out projects/safari/results/train
    params: [safari.train]
    deps: &safari_training
      - projects/safari/data/wires.csv
      - src/reactorml/api/origin.py
      - src/reactorml/cases.py
      - src/reactorml/files/flux
      - src/reactorml/files/outputs
      - src/reactorml/files/settings.py
      - src/reactorml/files/tables
      - src/reactorml/flux
      - src/reactorml/frames
      - src/reactorml/hashing.py
      - src/reactorml/migrations.py
      - src/reactorml/names.py
      - src/reactorml/networks
      - src/reactorml/normal.py
      - src/reactorml/parallel.py
      - src/reactorml/reports/flux
      - src/reactorml/reports/page
      - src/reactorml/settings.py
      - src/reactorml/stored.py
      - src/reactorml/times
      - src/reactorml/tuning.py
      - src/reactorml/units.py
      - src/reactorml/workflows/flux
      - src/reactorml/workflows/shared/training.py
      - src/reactorml/workflows/shared/tuning_storage.py
    outs:
      - projects/safari/results/train/model
      - projects/safari/results/train/runner_up
      - projects/safari/results/train/report.html
      - projects/safari/results/train/scores.csv
      - projects/safari/results/train/set_aside.csv
      - projects/safari/results/train/plots/nrmse.csv: {cache: false}
    metrics:
      - projects/safari/results/train/metrics.json: {cache: false}

  safari_paper:
    cmd: >-
      scripts/reactorml flux train projects/safari/data/wires.csv
      --params params.yaml:safari.paper --out projects/safari/results/paper
    params: [safari.paper]
    deps: *safari_training
    outs:
      - projects/safari/results/paper/model
      - projects/safari/results/paper/report.html
      - projects/safari/results/paper/scores.csv
      - projects/safari/results/paper/set_aside.csv
      - projects/safari/results/paper/plots/nrmse.csv: {cache: false}
    metrics:
      - projects/safari/results/paper/metrics.json: {cache: false}

  # The model above is refitted on all cycles. This one has not seen the last, so it can check it.
  safari_earlier:
    cmd: >-
      scripts/reactorml flux train projects/safari/data/wires.csv
      --params params.yaml:safari.earlier --out projects/safari/results/earlier/train
    params: [safari.earlier]
    deps: *safari_training
    outs:
      - projects/safari/results/earlier/train

  safari_check:
    cmd: >-
      scripts/reactorml flux check projects/safari/results/earlier/train/model
      projects/safari/data/wires.csv
      --params params.yaml:safari.check --out projects/safari/results/check
    params: [safari.check]
    deps:
      - projects/safari/data/wires.csv
      - projects/safari/results/earlier/train/model
      - src/reactorml/api/flux.py
      - src/reactorml/api/models.py
      - src/reactorml/api/origin.py
      - src/reactorml/api/results.py
      - src/reactorml/cases.py
      - src/reactorml/files/flux
      - src/reactorml/files/outputs
      - src/reactorml/files/settings.py
      - src/reactorml/files/tables
      - src/reactorml/flux
      - src/reactorml/frames
      - src/reactorml/hashing.py
      - src/reactorml/migrations.py
      - src/reactorml/names.py
      - src/reactorml/networks
      - src/reactorml/normal.py
      - src/reactorml/parallel.py
      - src/reactorml/reports/flux
      - src/reactorml/reports/page
      - src/reactorml/settings.py
      - src/reactorml/stored.py
      - src/reactorml/times
      - src/reactorml/units.py
      - src/reactorml/workflows/flux
    outs:
      - projects/safari/results/check/cycles.csv
      - projects/safari/results/check/points.csv
      - projects/safari/results/check/profiles.csv
      - projects/safari/results/check/report.html
    metrics:
      - projects/safari/results/check/metrics.json: {cache: false}

  ifa432_simulate:
    cmd: >-
      scripts/reactorml simulate fuel
      --params params.yaml:ifa432.simulate --out projects/ifa432/data/runs.csv
    params: [ifa432.simulate]
    deps:
      - src/reactorml/files/outputs
      - src/reactorml/files/priors.py
      - src/reactorml/files/settings.py
      - src/reactorml/files/tables
      - src/reactorml/frames
      - src/reactorml/hashing.py
      - src/reactorml/names.py
      - src/reactorml/priors
      - src/reactorml/settings.py
      - src/reactorml/simulators/fuel
      - src/reactorml/simulators/fuel_rod.py
      - src/reactorml/units.py
      - src/reactorml/workflows/surrogate
    outs:
      - projects/ifa432/data/runs.csv

  ifa432_train:
    cmd: >-
      scripts/reactorml surrogate train projects/ifa432/data/runs.csv
      --params params.yaml:ifa432.train --out projects/ifa432/results/train
    params: [ifa432.train]
    deps: &ifa432_training
      - projects/ifa432/data/runs.csv
      - src/reactorml/api/origin.py
      - src/reactorml/cases.py
      - src/reactorml/files/outputs
      - src/reactorml/files/settings.py
      - src/reactorml/files/tables
      - src/reactorml/frames
      - src/reactorml/hashing.py
      - src/reactorml/migrations.py
      - src/reactorml/names.py
      - src/reactorml/networks
      - src/reactorml/normal.py
      - src/reactorml/parallel.py
      - src/reactorml/reports/page
      - src/reactorml/reports/surrogate
      - src/reactorml/settings.py
      - src/reactorml/stored.py
      - src/reactorml/surrogate
      - src/reactorml/tuning.py
      - src/reactorml/units.py
      - src/reactorml/workflows/shared/training.py
      - src/reactorml/workflows/shared/tuning_storage.py
      - src/reactorml/workflows/surrogate
    outs:
      - projects/ifa432/results/train/model
      - projects/ifa432/results/train/report.html
      - projects/ifa432/results/train/scores.csv
      - projects/ifa432/results/train/leaderboard.csv
      - projects/ifa432/results/train/plots/learning_curve.csv: {cache: false}
      - projects/ifa432/results/train/plots/errors.csv: {cache: false}
    metrics:
      - projects/ifa432/results/train/metrics.json: {cache: false}

  ifa432_paper:
    cmd: >-
      scripts/reactorml surrogate train projects/ifa432/data/runs.csv
      --params params.yaml:ifa432.paper --out projects/ifa432/results/paper
    params: [ifa432.paper]
    deps: *ifa432_training
    outs:
      - projects/ifa432/results/paper/model
      - projects/ifa432/results/paper/report.html
      - projects/ifa432/results/paper/scores.csv
      - projects/ifa432/results/paper/topologies.csv
      - projects/ifa432/results/paper/plots/learning_curve.csv: {cache: false}
      - projects/ifa432/results/paper/plots/errors.csv: {cache: false}
    metrics:
      - projects/ifa432/results/paper/metrics.json: {cache: false}

  # With the same seed, these are the first 1,000 runs of ifa432_simulate.
  ifa432_simulate_1000:
    cmd: >-
      scripts/reactorml simulate fuel
      --params params.yaml:ifa432.simulate --set size=${ifa432.simulate_1000.size}
      --out projects/ifa432/data/runs_1000.csv
    params: [ifa432.simulate]
    deps:
      - src/reactorml/files/outputs
      - src/reactorml/files/priors.py
      - src/reactorml/files/settings.py
      - src/reactorml/files/tables
      - src/reactorml/frames
      - src/reactorml/hashing.py
      - src/reactorml/names.py
      - src/reactorml/priors
      - src/reactorml/settings.py
      - src/reactorml/simulators/fuel
      - src/reactorml/simulators/fuel_rod.py
      - src/reactorml/units.py
      - src/reactorml/workflows/surrogate
    outs:
      - projects/ifa432/data/runs_1000.csv

  ifa432_train_1000:
    cmd: >-
      scripts/reactorml surrogate train projects/ifa432/data/runs_1000.csv
      --params params.yaml:ifa432.train_1000 --out projects/ifa432/results/train_1000
    params: [ifa432.train_1000]
    deps:
      - projects/ifa432/data/runs_1000.csv
      - src/reactorml/api/origin.py
      - src/reactorml/cases.py
      - src/reactorml/files/outputs
      - src/reactorml/files/settings.py
      - src/reactorml/files/tables
      - src/reactorml/frames
      - src/reactorml/hashing.py
      - src/reactorml/migrations.py
      - src/reactorml/names.py
      - src/reactorml/networks
      - src/reactorml/normal.py
      - src/reactorml/parallel.py
      - src/reactorml/reports/page
      - src/reactorml/reports/surrogate
      - src/reactorml/settings.py
      - src/reactorml/stored.py
      - src/reactorml/surrogate
      - src/reactorml/tuning.py
      - src/reactorml/units.py
      - src/reactorml/workflows/shared/training.py
      - src/reactorml/workflows/shared/tuning_storage.py
      - src/reactorml/workflows/surrogate
    outs:
      - projects/ifa432/results/train_1000/model
      - projects/ifa432/results/train_1000/report.html
      - projects/ifa432/results/train_1000/scores.csv
      - projects/ifa432/results/train_1000/leaderboard.csv
      - projects/ifa432/results/train_1000/plots/learning_curve.csv: {cache: false}
      - projects/ifa432/results/train_1000/plots/errors.csv: {cache: false}
    metrics:
      - projects/ifa432/results/train_1000/metrics.json: {cache: false}

  ifa432_assimilate:
    matrix:
      power: [exact, uncertain]
    cmd: >-
      scripts/reactorml surrogate assimilate projects/ifa432/results/train_1000/model
      --priors projects/ifa432/assimilation-priors.yaml
      --measurements projects/ifa432/measurements-${item.power}-power.csv
      --params params.yaml:ifa432.assimilate
      --out projects/ifa432/results/surrogate_${item.power}_power
    params: [ifa432.assimilate]
    deps:
      - projects/ifa432/assimilation-priors.yaml
      - projects/ifa432/measurements-${item.power}-power.csv
      - projects/ifa432/results/train_1000/model
      - src/reactorml/api/models.py
      - src/reactorml/api/origin.py
      - src/reactorml/api/results.py
      - src/reactorml/api/surrogates.py
      - src/reactorml/api/uq
      - src/reactorml/files/outputs
      - src/reactorml/files/priors.py
      - src/reactorml/files/settings.py
      - src/reactorml/files/tables
      - src/reactorml/frames
      - src/reactorml/hashing.py
      - src/reactorml/migrations.py
      - src/reactorml/names.py
      - src/reactorml/networks
      - src/reactorml/normal.py
      - src/reactorml/parallel.py
      - src/reactorml/priors
      - src/reactorml/reports/page
      - src/reactorml/reports/uq
      - src/reactorml/settings.py
      - src/reactorml/simulators/fuel
      - src/reactorml/simulators/fuel_rod.py
      - src/reactorml/stored.py
      - src/reactorml/surrogate
      - src/reactorml/units.py
      - src/reactorml/uq
      - src/reactorml/workflows/uq
    outs:
      - projects/ifa432/results/surrogate_${item.power}_power/posterior.csv
      - projects/ifa432/results/surrogate_${item.power}_power/samples.csv
      - projects/ifa432/results/surrogate_${item.power}_power/informed.csv
      - projects/ifa432/results/surrogate_${item.power}_power/misfits.csv
      - projects/ifa432/results/surrogate_${item.power}_power/validation.csv
      - projects/ifa432/results/surrogate_${item.power}_power/correlations.csv
      - projects/ifa432/results/surrogate_${item.power}_power/report.html
      - projects/ifa432/results/surrogate_${item.power}_power/plots/convergence.csv: {cache: false}
    metrics:
      - projects/ifa432/results/surrogate_${item.power}_power/metrics.json: {cache: false}

  # The same settings and seed give the full model the same samples.
  ifa432_assimilate_rod:
    matrix:
      power: [exact, uncertain]
    cmd: >-
      scripts/reactorml surrogate assimilate fuel-rod
      --priors projects/ifa432/assimilation-priors.yaml
      --measurements projects/ifa432/measurements-${item.power}-power.csv
      --params params.yaml:ifa432.assimilate
      --out projects/ifa432/results/rod_${item.power}_power
    params: [ifa432.assimilate]
    deps:
      - projects/ifa432/assimilation-priors.yaml
      - projects/ifa432/measurements-${item.power}-power.csv
      - src/reactorml/api/models.py
      - src/reactorml/api/origin.py
      - src/reactorml/api/results.py
      - src/reactorml/api/surrogates.py
      - src/reactorml/api/uq
      - src/reactorml/files/outputs
      - src/reactorml/files/priors.py
      - src/reactorml/files/settings.py
      - src/reactorml/files/tables
      - src/reactorml/frames
      - src/reactorml/hashing.py
      - src/reactorml/migrations.py
      - src/reactorml/names.py
      - src/reactorml/networks
      - src/reactorml/normal.py
      - src/reactorml/parallel.py
      - src/reactorml/priors
      - src/reactorml/reports/page
      - src/reactorml/reports/uq
      - src/reactorml/settings.py
      - src/reactorml/simulators/fuel
      - src/reactorml/simulators/fuel_rod.py
      - src/reactorml/stored.py
      - src/reactorml/surrogate
      - src/reactorml/units.py
      - src/reactorml/uq
      - src/reactorml/workflows/uq
    outs:
      - projects/ifa432/results/rod_${item.power}_power/posterior.csv
      - projects/ifa432/results/rod_${item.power}_power/samples.csv
      - projects/ifa432/results/rod_${item.power}_power/informed.csv
      - projects/ifa432/results/rod_${item.power}_power/misfits.csv
      - projects/ifa432/results/rod_${item.power}_power/validation.csv
      - projects/ifa432/results/rod_${item.power}_power/correlations.csv
      - projects/ifa432/results/rod_${item.power}_power/report.html
      - projects/ifa432/results/rod_${item.power}_power/plots/convergence.csv: {cache: false}
    metrics:
      - projects/ifa432/results/rod_${item.power}_power/metrics.json: {cache: false}

  ifa432_propagate:
    cmd: >-
      scripts/reactorml surrogate propagate projects/ifa432/results/train_1000/model
      --priors projects/ifa432/propagation-priors.yaml
      --params params.yaml:ifa432.propagate --out projects/ifa432/results/propagate
    params: [ifa432.propagate]
    deps:
      - projects/ifa432/propagation-priors.yaml
      - projects/ifa432/results/train_1000/model
      - src/reactorml/api/models.py
      - src/reactorml/api/origin.py
      - src/reactorml/api/results.py
      - src/reactorml/api/surrogates.py
      - src/reactorml/api/uq
      - src/reactorml/files/outputs
      - src/reactorml/files/priors.py
      - src/reactorml/files/settings.py
      - src/reactorml/files/tables
      - src/reactorml/frames
      - src/reactorml/hashing.py
      - src/reactorml/migrations.py
      - src/reactorml/names.py
      - src/reactorml/networks
      - src/reactorml/normal.py
      - src/reactorml/parallel.py
      - src/reactorml/priors
      - src/reactorml/reports/page
      - src/reactorml/reports/uq
      - src/reactorml/settings.py
      - src/reactorml/simulators/fuel
      - src/reactorml/simulators/fuel_rod.py
      - src/reactorml/stored.py
      - src/reactorml/surrogate
      - src/reactorml/units.py
      - src/reactorml/uq
      - src/reactorml/workflows/uq
    outs:
      - projects/ifa432/results/propagate/summary.csv
      - projects/ifa432/results/propagate/exceedance.csv
      - projects/ifa432/results/propagate/sobol.csv
      - projects/ifa432/results/propagate/inputs.csv
      - projects/ifa432/results/propagate/report.html
      - projects/ifa432/results/propagate/plots/percentiles.csv: {cache: false}
    metrics:
      - projects/ifa432/results/propagate/metrics.json: {cache: false}

  ifa432_campaign:
    cmd: >-
      scripts/reactorml surrogate campaign projects/ifa432/campaign-priors.yaml
      --template projects/ifa432/campaign-case.csv --cases .reactorml/cases
      --params params.yaml:ifa432.campaign --out projects/ifa432/results/campaign
    params: [ifa432.campaign]
    deps:
      - projects/ifa432/campaign-case.csv
      - projects/ifa432/campaign-priors.yaml
      - src/reactorml/api/campaign
      - src/reactorml/api/models.py
      - src/reactorml/api/origin.py
      - src/reactorml/api/results.py
      - src/reactorml/api/surrogates.py
      - src/reactorml/api/uq
      - src/reactorml/cases.py
      - src/reactorml/estimators.py
      - src/reactorml/files/outputs
      - src/reactorml/files/priors.py
      - src/reactorml/files/settings.py
      - src/reactorml/files/tables
      - src/reactorml/frames
      - src/reactorml/hashing.py
      - src/reactorml/migrations.py
      - src/reactorml/names.py
      - src/reactorml/networks
      - src/reactorml/normal.py
      - src/reactorml/parallel.py
      - src/reactorml/priors
      - src/reactorml/reports/page
      - src/reactorml/reports/uq
      - src/reactorml/runner/__init__.py
      - src/reactorml/runner/attached.py
      - src/reactorml/runner/cases.py
      - src/reactorml/runner/collection.py
      - src/reactorml/runner/command.py
      - src/reactorml/runner/design.py
      - src/reactorml/runner/modules.py
      - src/reactorml/runner/placeholders.py
      - src/reactorml/runner/results.py
      - src/reactorml/runner/settings.py
      - src/reactorml/runner/supervisor.py
      - src/reactorml/runner/templates.py
      - src/reactorml/settings.py
      - src/reactorml/simulators/fuel
      - src/reactorml/simulators/fuel_rod.py
      - src/reactorml/stored.py
      - src/reactorml/surrogate
      - src/reactorml/tuning.py
      - src/reactorml/units.py
      - src/reactorml/uq
      - src/reactorml/workflows/shared/training.py
      - src/reactorml/workflows/uq
    outs:
      - projects/ifa432/results/campaign/model
      - projects/ifa432/results/campaign/runs.csv
      - projects/ifa432/results/campaign/history.csv
      - projects/ifa432/results/campaign/exceedance.csv
      - projects/ifa432/results/campaign/analysis.html
      - projects/ifa432/results/campaign/report.html
    metrics:
      - projects/ifa432/results/campaign/metrics.json: {cache: false}

  startup_simulate:
    cmd: >-
      scripts/reactorml simulate startup
      --params params.yaml:startup.simulate --out projects/startup/data/logs.csv
    params: [startup.simulate]
    deps:
      - src/reactorml/files/outputs
      - src/reactorml/files/settings.py
      - src/reactorml/files/tables
      - src/reactorml/frames
      - src/reactorml/hashing.py
      - src/reactorml/names.py
      - src/reactorml/settings.py
      - src/reactorml/simulators/startup
      - src/reactorml/units.py
      - src/reactorml/workflows/rules
    outs:
      - projects/startup/data/logs.csv

  startup_mine:
    cmd: >-
      scripts/reactorml rules mine projects/startup/data/logs.csv
      --params params.yaml:startup.mine --out projects/startup/results/mine
    params: [startup.mine]
    deps: &startup_mining
      - projects/startup/data/logs.csv
      - src/reactorml/api/origin.py
      - src/reactorml/api/results.py
      - src/reactorml/api/rules
      - src/reactorml/cases.py
      - src/reactorml/files/outputs
      - src/reactorml/files/rules
      - src/reactorml/files/settings.py
      - src/reactorml/files/tables
      - src/reactorml/frames
      - src/reactorml/hashing.py
      - src/reactorml/migrations.py
      - src/reactorml/names.py
      - src/reactorml/parallel.py
      - src/reactorml/reports/page
      - src/reactorml/reports/rules
      - src/reactorml/rules
      - src/reactorml/settings.py
      - src/reactorml/stored.py
      - src/reactorml/times
      - src/reactorml/units.py
      - src/reactorml/workflows/rules
      - src/reactorml/workflows/shared/training.py
    outs:
      - projects/startup/results/mine/model
      - projects/startup/results/mine/report.html
      - projects/startup/results/mine/rules.csv
      - projects/startup/results/mine/occurrences.csv
      - projects/startup/results/mine/events.csv
    metrics:
      - projects/startup/results/mine/metrics.json: {cache: false}

  startup_paper:
    cmd: >-
      scripts/reactorml rules mine projects/startup/data/logs.csv
      --params params.yaml:startup.paper --out projects/startup/results/paper
    params: [startup.paper]
    deps: *startup_mining
    outs:
      - projects/startup/results/paper/model
      - projects/startup/results/paper/report.html
      - projects/startup/results/paper/rules.csv
      - projects/startup/results/paper/occurrences.csv
      - projects/startup/results/paper/events.csv
    metrics:
      - projects/startup/results/paper/metrics.json: {cache: false}

  # Always runs, so that `dvc pull` and `dvc repro` fill an empty registry without training.
  # One stage for all the projects, because starting MLflow takes most of its time.
  register:
    cmd: >-
      scripts/reactorml models register
      projects/safari/results/train/model --name "${safari.train.name}"
      projects/ifa432/results/train/model --name "${ifa432.train.name}"
      projects/ifa432/results/train_1000/model --name "${ifa432.train_1000.name}"
      projects/startup/results/mine/model --name "${startup.mine.name}"
    deps:
      - projects/safari/results/train/model
      - projects/ifa432/results/train/model
      - projects/ifa432/results/train_1000/model
      - projects/startup/results/mine/model
    always_changed: true

plots:
  - safari blind NRMSE:
      template: bar_horizontal
      x: blind
      y:
        projects/safari/results/train/plots/nrmse.csv: assembly
        projects/safari/results/paper/plots/nrmse.csv: assembly
      x_label: held-out NRMSE (%)
  - safari assigned NRMSE:
      template: bar_horizontal
      x: assigned
      y:
        projects/safari/results/train/plots/nrmse.csv: assembly
        projects/safari/results/paper/plots/nrmse.csv: assembly
      x_label: held-out NRMSE (%)
  - ifa432 held-out errors:
      x: percentile
      y:
        projects/ifa432/results/train/plots/errors.csv: absolute_error
        projects/ifa432/results/paper/plots/errors.csv: absolute_error
      y_label: absolute error (K)
  - ifa432 learning curve:
      x: runs
      y:
        projects/ifa432/results/train/plots/learning_curve.csv: rmse
      y_label: cross-validated RMSE (K)
