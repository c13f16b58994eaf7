- id: pod-roles
  name: pod-roles check
  description: Refuses a node whose roles name a wrong unit. Give the node in `args`.
  entry: pod-roles check
  language: rust
  files: \.nix$
  pass_filenames: false
