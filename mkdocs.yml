site_name: linklearn
theme:
  name: readthedocs
  highlightjs: false  # it would be fetched from the network
hooks:
  - docs/study_keys.py
exclude_docs: "*.py"
markdown_extensions:
  - pymdownx.superfences
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            show_root_heading: true
            show_source: false
            show_bases: false
            heading_level: 3
            docstring_options: {warnings: false}
validation:
  anchors: warn
  omitted_files: warn
nav:
  - index.md
  - guide.md
  - Tasks:
      - estimation.md
      - federated.md
      - sparse.md
      - modulation.md
      - control.md
      - allocation.md
      - reinforcement-learning.md
  - Data and models:
      - channels.md
      - files.md
      - own-models.md
  - studies.md
  - Reference:
      - study-keys.md
      - api.md
      - conventions.md
      - formats.md
      - benchmarks.md
      - architecture.md
