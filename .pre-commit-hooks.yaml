# A change to one file can break those that import it, so two hooks take the whole project.
- id: tjc-check
  name: tjc check
  description: Reports errors in .tdsl files.
  language: python
  entry: tjc check
  args: [.]
  files: \.(tdsl|py)$
  pass_filenames: false
- id: tjc-compile-check
  name: tjc compile --check
  description: Fails if the committed modules differ from their source.
  language: python
  entry: tjc compile --check
  args: [.]
  always_run: true
  pass_filenames: false
- id: tjc-fmt
  name: tjc fmt
  description: Lays .tdsl files out in the one style.
  language: python
  entry: tjc fmt
  files: \.tdsl$
