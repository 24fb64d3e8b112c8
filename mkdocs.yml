site_name: Training workbench
site_dir: dist/manual
use_directory_urls: false  # so that the pages also open from disk
hooks: [scripts/reference.py]

theme:
  name: material
  font: false
  features: [navigation.tabs, content.code.copy]

markdown_extensions:
  - tables
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 2}

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Getting started:
      - Overview: index.md
      - installing.md
      - getting-started.md
  - Guides:
      - panels.md
      - runs.md
      - data.md
      - tables.md
      - tasks.md
      - zoo.md
      - optimizers.md
      - inspecting.md
      - models.md
      - sweeps.md
      - engine.md
      - watching.md
      - mxnet.md
      - gpu.md
      - teaching.md
  - Reference:
      - api.md
  - Design:
      - architecture.md
      - run-folders.md
      - performance.md
      - testing.md
