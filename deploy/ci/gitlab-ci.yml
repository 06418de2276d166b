# Copy to .gitlab-ci.yml. The runner, tagged hipvet, must have it and reach the hosts' port 7461.
# HIPVET_CA_CRT, HIPVET_TLS_CRT and HIPVET_TLS_KEY are protected variables of type File, holding the
# files of a client from `hipvet certs issue --client`.
variables:
  DRIVER:
    description: The version that every host must have loaded

# A push is no rollout: start the pipeline with a DRIVER.
workflow:
  rules:
    - if: $DRIVER

default:
  tags: [hipvet]

stages: [vet, roll-out]

vet:
  stage: vet
  timeout: 1h
  # Any exit code but 0 fails the job: 1 is nonconformant, and 3 inconclusive.
  script:
    - |
      tls=$(mktemp -d)
      trap 'rm -rf "$tls"' EXIT
      cp "$HIPVET_CA_CRT" "$tls/ca.crt"
      cp "$HIPVET_TLS_CRT" "$tls/tls.crt"
      cp "$HIPVET_TLS_KEY" "$tls/tls.key"
      hipvet run --inventory canaries.txt --tls-dir "$tls" --suite standard \
        --expect-driver "$DRIVER" --wait-for-hosts 20m --no-keep \
        --json hipvet.json --junit hipvet.xml --html hipvet.html
  artifacts:
    when: always
    paths: [hipvet.html, hipvet.json, hipvet.xml]
    reports:
      junit: hipvet.xml

roll-out:
  stage: roll-out
  script:
    # Your own script.
    - ./roll-out-to-the-rest
