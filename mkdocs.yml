# The manual as a site: `./dev docs`. Its navigation is README.md's tables, which tools/site_hooks.py reads.
site_name: Tempe
site_dir: build/site
strict: true
use_directory_urls: false
hooks: [tools/site_hooks.py]
watch: [README.md]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # The site then loads nothing from elsewhere.
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight, toc.integrate]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default, primary: blue grey}
    - {media: "(prefers-color-scheme: dark)", scheme: slate, primary: blue grey}

plugins:
  - search:
      separator: '[\s\-.,:=()`]+' # So that `linalg.solve` is found by `solve`.

markdown_extensions:
  - toc: {permalink: true}
  - pymdownx.highlight:
      extend_pygments_lang: [{name: daphne, lang: ruby}]
  - pymdownx.superfences
