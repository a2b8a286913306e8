# memmoat finds the repository's memory files itself, imports included.
- id: memmoat
  name: memmoat scan
  description: Look for planted orders and hidden text in agents' memory files
  language: golang
  entry: memmoat scan .
  pass_filenames: false

- id: memmoat-system
  name: memmoat scan
  description: The same, with the memmoat that is on PATH
  language: system
  entry: memmoat scan .
  pass_filenames: false
