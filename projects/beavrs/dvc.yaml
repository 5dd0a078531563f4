# Run with `make beavrs BEAVRS=PATH`. This folder is a DVC project of its own, so that `dvc pull`
# and `dvc metrics` at the top do not miss results that need a checkout of BEAVRS.
vars:
  - ../../params.yaml

stages:
  # Reads $BEAVRS so that no path of one machine enters dvc.lock. DVC cannot watch that folder,
  # so this always runs; the other stages rerun only if the table changes.
  convert:
    cmd: ../../scripts/reactorml flux convert-beavrs "$BEAVRS" --out data/flux.csv
    always_changed: true
    deps:
      - ../../src/reactorml/files/flux
      - ../../src/reactorml/files/outputs
      - ../../src/reactorml/files/settings.py
      - ../../src/reactorml/files/tables
      - ../../src/reactorml/frames
      - ../../src/reactorml/hashing.py
      - ../../src/reactorml/names.py
      - ../../src/reactorml/settings.py
      - ../../src/reactorml/units.py
      - ../../src/reactorml/workflows/flux
    outs:
      - data/flux.csv: {persist: true}

  cluster:
    cmd: >-
      ../../scripts/reactorml flux cluster data/flux.csv
      --params ../../params.yaml:beavrs.cluster --out results/cluster
    params:
      - ../../params.yaml: [beavrs.cluster]
    deps:
      - data/flux.csv
      - ../../src/reactorml/api/origin.py
      - ../../src/reactorml/files/flux
      - ../../src/reactorml/files/outputs
      - ../../src/reactorml/files/settings.py
      - ../../src/reactorml/files/tables
      - ../../src/reactorml/flux
      - ../../src/reactorml/frames
      - ../../src/reactorml/hashing.py
      - ../../src/reactorml/names.py
      - ../../src/reactorml/networks
      - ../../src/reactorml/normal.py
      - ../../src/reactorml/parallel.py
      - ../../src/reactorml/reports/flux
      - ../../src/reactorml/reports/page
      - ../../src/reactorml/settings.py
      - ../../src/reactorml/stored.py
      - ../../src/reactorml/times
      - ../../src/reactorml/units.py
      - ../../src/reactorml/workflows/flux
      - ../../src/reactorml/workflows/shared/training.py
    outs:
      - results/cluster/assemblies.csv
      - results/cluster/clusters.csv
      - results/cluster/similarity.csv
      - results/cluster/report.html
    metrics:
      - results/cluster/metrics.json: {cache: false}

  train:
    cmd: >-
      ../../scripts/reactorml flux train data/flux.csv
      --params ../../params.yaml:beavrs.train --out results/train
    params:
      - ../../params.yaml: [beavrs.train]
    deps: &training
      - data/flux.csv
      - ../../src/reactorml/api/origin.py
      - ../../src/reactorml/cases.py
      - ../../src/reactorml/files/flux
      - ../../src/reactorml/files/outputs
      - ../../src/reactorml/files/settings.py
      - ../../src/reactorml/files/tables
      - ../../src/reactorml/flux
      - ../../src/reactorml/frames
      - ../../src/reactorml/hashing.py
      - ../../src/reactorml/migrations.py
      - ../../src/reactorml/names.py
      - ../../src/reactorml/networks
      - ../../src/reactorml/normal.py
      - ../../src/reactorml/parallel.py
      - ../../src/reactorml/reports/flux
      - ../../src/reactorml/reports/page
      - ../../src/reactorml/settings.py
      - ../../src/reactorml/stored.py
      - ../../src/reactorml/times
      - ../../src/reactorml/tuning.py
      - ../../src/reactorml/units.py
      - ../../src/reactorml/workflows/flux
      - ../../src/reactorml/workflows/shared/training.py
      - ../../src/reactorml/workflows/shared/tuning_storage.py
    outs:
      - results/train/model
      - results/train/report.html
      - results/train/scores.csv
      - results/train/set_aside.csv
      - results/train/plots/nrmse.csv: {cache: false}
    metrics:
      - results/train/metrics.json: {cache: false}

  paper:
    cmd: >-
      ../../scripts/reactorml flux train data/flux.csv
      --params ../../params.yaml:beavrs.paper --out results/paper
    params:
      - ../../params.yaml: [beavrs.paper]
    deps: *training
    outs:
      - results/paper/model
      - results/paper/report.html
      - results/paper/scores.csv
      - results/paper/set_aside.csv
      - results/paper/plots/nrmse.csv: {cache: false}
    metrics:
      - results/paper/metrics.json: {cache: false}

  # Always runs, so that `dvc pull` and `dvc repro` fill an empty registry without training.
  register:
    cmd: >-
      ../../scripts/reactorml models register results/train/model
      --name "${beavrs.train.name}"
    deps: [results/train/model]
    always_changed: true

plots:
  - beavrs blind NRMSE:
      template: bar_horizontal
      x: blind
      y:
        results/train/plots/nrmse.csv: assembly
        results/paper/plots/nrmse.csv: assembly
      x_label: held-out NRMSE (%)
  - beavrs assigned NRMSE:
      template: bar_horizontal
      x: assigned
      y:
        results/train/plots/nrmse.csv: assembly
        results/paper/plots/nrmse.csv: assembly
      x_label: held-out NRMSE (%)
