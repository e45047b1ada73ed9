site_name: netcomm
site_description: Games in which communication emerges, on any social network
use_directory_urls: false  # So that the site also opens from a folder, with no server.
hooks: [docs/hooks.py]
exclude_docs: |
  hooks.py
  __pycache__/
watch: [README.md, CONTRIBUTING.md]

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # The site fetches nothing from elsewhere.
  features: [content.code.copy, navigation.footer, navigation.sections]
extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight: {pygments_lang_class: true}
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_section_style: list
            heading_level: 3
            members_order: source
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false

nav:
  - Start: [{What netcomm is: index.md}, tutorial.md, explorer.md, glossary.md]
  - Make it yours: [own-game.md, own-algorithm.md, graphs.md, your-files.md]
  - Experiments: [training.md, metrics.md, sweeps.md, populations.md, language-models.md, libraries.md]
  - Games: [coordination-game.md, naming-game.md, referential-game.md, colours.md, dialogue.md, pattern-game.md, patterns.md]
  - Findings: [baselines.md, results.md, performance.md]
  - Reference: [api.md, files.md, changelog.md, architecture.md, contributing.md]
