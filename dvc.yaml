# Each stage lists the source that it imports; tests/test_checkout.py keeps the lists true.
stages:
  safari_simulate:
    cmd: >-
      scripts/reactorml simulate wires
      --params params.yaml:safari.simulate --out projects/safari/data/wires.csv
    params: [safari.simulate]
    deps:
      - src/reactorml/files
      - src/reactorml/names.py
      - src/reactorml/settings.py
      - src/reactorml/simulators/wires.py
      - src/reactorml/simulators/wires_physics.py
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
      - src/reactorml/files
      - src/reactorml/flux
      - src/reactorml/names.py
      - src/reactorml/reports
      - src/reactorml/settings.py
      - src/reactorml/stored.py
      - src/reactorml/workflows/flux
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
      - src/reactorml/files
      - src/reactorml/flux
      - src/reactorml/names.py
      - src/reactorml/reports
      - src/reactorml/settings.py
      - src/reactorml/stored.py
      - src/reactorml/workflows/flux
    outs:
      - projects/safari/results/train/model
      - projects/safari/results/train/report.html
      - projects/safari/results/train/scores.csv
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
      - projects/safari/results/paper/plots/nrmse.csv: {cache: false}
    metrics:
      - projects/safari/results/paper/metrics.json: {cache: false}

  # Always runs, so that `dvc pull` and `dvc repro` fill an empty registry without training.
  safari_register:
    cmd: >-
      scripts/reactorml models register projects/safari/results/train/model
      --name "${safari.train.name}"
    deps: [projects/safari/results/train/model]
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
