# Give each hook the arguments of your build, such as `args: [specs, -o, generated]`.
- id: guardgen-check
  name: guardgen build --check
  description: Fail when generated guards are stale, missing or edited.
  entry: guardgen build --check
  language: python
  pass_filenames: false
  always_run: true
- id: guardgen-build
  name: guardgen build
  description: Regenerate guards from their specs.
  entry: guardgen build
  language: python
  pass_filenames: false
  always_run: true
