site_name: nlpstruct
site_dir: build/site
strict: true
validation:
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn
exclude_docs: |
  *.py
  __pycache__
not_in_nav: /project/*
hooks: [docs/site_pages.py]
theme:
  name: readthedocs
  highlightjs: false
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
nav:
  - index.md
  - tutorial.md
  - Using models: [tagging.md, roles.md, coreference.md, events.md, constraints.md, python.md, spacy.md, formats.md]
  - Making models: [adapting.md, training.md, encoders.md, evaluation.md, corpora.md, records.md, estimators.md, decoders.md, extending.md]
  - Results: [benchmarks.md, experiments.md]
  - Reference: [commands.md, api.md, architecture.md, project/CHANGELOG.md, project/CONTRIBUTING.md]
