# The SQLite that packages bundle: the release in libraries.yml, built without 40 MB of ICU. That
# build cannot share an environment with Boost.
channels: [conda-forge]
dependencies:
  - libsqlite=3.54.1=*_100
