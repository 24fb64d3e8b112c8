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
      - installing.md
  - Reference:
      - api.md
