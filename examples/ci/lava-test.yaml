# A LAVA test definition: each test of "cskit smoke" becomes a test case.
# The board's root must have cskit; the static build is enough.
metadata:
  format: Lava-Test Test Definition 1.0
  name: coresight-smoke
  description: Prove each CoreSight path from a CPU to a sink, by decoding a known program

params:
  CSKIT: cskit
  # Without --require, a kernel that has lost its CoreSight drivers would only skip.
  OPTIONS: --require

run:
  steps:
    # Devices may still be probing. If one never does, smoke reports it.
    - $CSKIT doctor --wait 30s || true
    # LAVA runs the steps under "set -e", and a failed test must not end the run.
    - status=0
    - $CSKIT smoke --format lava $OPTIONS || status=$?
    # Any other status means that no test case was reported.
    - case $status in 0 | 1 | 77) ;; *) lava-test-raise "cskit smoke could not run" ;; esac
