# Copy to .github/workflows/. The runner must have hipvet installed and reach the hosts' port 7461.
# The three secrets are the files of a client from `hipvet certs issue --client`.
name: Roll out a GPU driver

on:
  workflow_dispatch:
    inputs:
      driver:
        description: The version that every host must have loaded
        required: true

permissions:
  contents: read

jobs:
  vet:
    runs-on: [self-hosted, linux]
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4

      - name: Vet the canaries
        shell: bash
        env:
          DRIVER: ${{ inputs.driver }}
          CA_CRT: ${{ secrets.HIPVET_CA_CRT }}
          TLS_CRT: ${{ secrets.HIPVET_TLS_CRT }}
          TLS_KEY: ${{ secrets.HIPVET_TLS_KEY }}
        # Any exit code but 0 fails the job: 1 is nonconformant, and 3 inconclusive.
        run: |
          tls=$(mktemp -d)
          trap 'rm -rf "$tls"' EXIT
          echo "$CA_CRT" >"$tls/ca.crt"
          echo "$TLS_CRT" >"$tls/tls.crt"
          echo "$TLS_KEY" >"$tls/tls.key"
          hipvet run --inventory canaries.txt --tls-dir "$tls" --suite standard \
            --expect-driver "$DRIVER" --wait-for-hosts 20m --no-keep \
            --json hipvet.json --junit hipvet.xml --html hipvet.html --markdown hipvet.md

      - name: Show the summary
        if: ${{ !cancelled() && hashFiles('hipvet.md') != '' }}
        run: cat hipvet.md >>"$GITHUB_STEP_SUMMARY"

      - name: Publish the reports
        if: ${{ always() }}
        uses: actions/upload-artifact@v4
        with:
          name: hipvet
          path: hipvet.*

  roll-out:
    needs: vet
    runs-on: [self-hosted, linux]
    steps:
      - uses: actions/checkout@v4
      # Your own script.
      - run: ./roll-out-to-the-rest
